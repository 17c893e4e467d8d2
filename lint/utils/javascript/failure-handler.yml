# A handler for an operation that failed, which changes nothing that would end the repeats.
id: javascript-failure-handler
language: tsx
utils:
  # These steer ordinary control flow: a name taken, a folder to make first, a render suspended.
  routine-error:
    regex: \b(EINTR|EEXIST|ENOENT|EADDRINUSE|instanceof Promise)\b
  # It may sleep, count, throw or repair the cause, out of sight. Logging in again does none of those.
  helper:
    kind: call_expression
    has:
      field: function
      not:
        any:
          - matches: javascript-own-name
          - regex: (?i)(\b(String|then|catch|resolve|reject|close|rollback|connect)|log_?in|authenticate|refresh\w*|token)$
    not:
      any:
        - matches: javascript-log
        - matches: javascript-condition
        - inside:
            stopBy: { kind: statement_block }
            any: [kind: throw_statement, matches: javascript-log, matches: javascript-condition]
  logic:
    any:
      - kind: parenthesized_expression
      - { kind: "binary_expression, unary_expression", has: { field: operator, regex: '^(&&|\|\||!)$' } }
  error-test:
    any:
      - { matches: logic, not: { has: { pattern: $_, not: { matches: error-test } } } }
      - { not: { matches: logic }, regex: '(?i)\b(e\d*|er|ex)\b|err|exc|status|code|message|msg' }
  # Whether to go on depends on more than which error it was.
  guard:
    matches: javascript-condition
    not:
      any:
        - matches: error-test
        - inside:
            kind: if_statement
            not:
              has:
                stopBy: end
                any:
                  - kind: break_statement, continue_statement, return_statement, throw_statement
                  - { kind: call_expression, has: { field: function, matches: javascript-own-name } }
  # A flag or a fallback: the next round differs from this one.
  steering:
    kind: assignment_expression
    all:
      - has: { field: left, pattern: $STATE }
      - has:
          field: right
          any:
            - not: { kind: "call_expression, await_expression, new_expression, null, true, false" }
            - has: { stopBy: end, pattern: $STATE }
            - { kind: "null, true, false", pattern: $VALUE, not: { matches: undone-by-success } }
    inside:
      stopBy: { matches: javascript-scope }
      any:
        - { kind: try_statement, has: { field: body, has: { stopBy: end, pattern: $STATE } } }
        - { kind: call_expression, has: { field: function, has: { stopBy: end, pattern: $STATE } } }
        - has: { stopBy: end, matches: javascript-condition, has: { stopBy: end, pattern: $STATE } }
  undone-by-success:
    inside:
      stopBy: { kind: try_statement }
      kind: try_statement
      has:
        field: body
        has:
          stopBy: end
          kind: assignment_expression
          all:
            - has: { field: left, pattern: $STATE }
            - has: { field: right, not: { pattern: $VALUE } }
    any:
      - kind: "null, false"
      - inside: { stopBy: { kind: try_statement }, has: { stopBy: end, pattern: $STATE = false } }
rule:
  kind: catch_clause, arrow_function, function_expression, identifier
  not:
    any:
      - matches: routine-error
      - has:
          stopBy: end
          any: [matches: helper, matches: guard, matches: steering]
