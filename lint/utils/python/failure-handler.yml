# An `except` for an operation that failed, which changes nothing that would end the repeats.
id: python-failure-handler
language: python
utils:
  failure:
    any:
      - kind: identifier, attribute
        regex: (?i)(error|exception|timeout|timedout|exceeded|unavailable|failed|failure|gateway|throttled|requests)s?$
        # These steer ordinary control flow: a cache miss, a name taken, an idle socket.
        not:
          regex: |-
            (?x) (^|\.) (
                (Key|Index|Lookup|Attribute|Name|Type|Value|Import|ModuleNotFound|Syntax|Unicode\w*)Error
              | (Overflow|ZeroDivision|Recursion|NotImplemented|FileExists|FileNotFound|EOF)Error
              | (Interrupted|BlockingIO|Cancelled|\w*Want(Read|Write))Error
            ) $
      - { kind: as_pattern, has: { nthChild: 1, matches: failure } }
      - { kind: "tuple, parenthesized_expression", has: { matches: failure } }
  routine-errno:
    regex: \b(EINTR|EEXIST|ENOENT|EADDRINUSE)\b
  # It may sleep, count, raise or repair the cause, out of sight. Logging in again does none of those.
  helper:
    kind: call
    has:
      field: function
      not:
        any:
          - matches: python-own-name
          - regex: (?i)(\b(str|repr|type|getattr|format|close|rollback|connect|session)|log_?in|authenticate|refresh\w*|token)$
    not:
      any:
        - matches: python-log
        - matches: python-condition
        - inside:
            stopBy: { kind: block }
            any: [kind: raise_statement, matches: python-log, matches: python-condition]
  error-test:
    any:
      - kind: boolean_operator, not_operator, parenthesized_expression
        not: { has: { pattern: $_, not: { matches: error-test } } }
      - not: { kind: "boolean_operator, not_operator, parenthesized_expression" }
        regex: (?i)\b(e|ex|why)\b|err|exc|status|code|message|msg
  # Whether to go on depends on more than which error it was.
  guard:
    kind: if_statement, elif_clause
    has: { field: condition, not: { matches: error-test } }
    any:
      - has: { stopBy: end, kind: "break_statement, continue_statement, return_statement, raise_statement" }
      - has: { stopBy: end, kind: call, has: { field: function, matches: python-own-name } }
  # A flag or a fallback: the next round differs from this one.
  steering:
    kind: assignment
    all:
      - has: { field: left, pattern: $STATE }
      - has:
          field: right
          any:
            - not: { kind: "call, await, none, true, false" }
            - has: { stopBy: end, pattern: $STATE }
            - { kind: "none, true, false", pattern: $VALUE, not: { matches: undone-by-success } }
    inside:
      stopBy: { kind: try_statement }
      kind: try_statement
      any:
        - has: { field: body, has: { stopBy: end, pattern: $STATE } }
        - inside:
            stopBy: { matches: python-scope }
            kind: while_statement, function_definition
            has: { stopBy: end, matches: python-condition, any: [pattern: $STATE, has: { stopBy: end, pattern: $STATE }] }
  undone-by-success:
    inside:
      stopBy: { kind: try_statement }
      kind: try_statement
      has:
        stopBy: { kind: except_clause }
        kind: assignment
        all:
          - has: { field: left, pattern: $STATE }
          - has: { field: right, not: { pattern: $VALUE } }
    any:
      - kind: none, false
      - inside: { stopBy: { kind: try_statement }, has: { stopBy: end, pattern: $STATE = False } }
rule:
  kind: except_clause
  any:
    - regex: '^except\s*:'
    - has: { matches: failure }
  not:
    any:
      - matches: routine-errno
      - has:
          stopBy: end
          any: [matches: helper, matches: guard, matches: steering]
