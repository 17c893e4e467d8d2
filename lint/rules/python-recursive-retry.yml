id: python-recursive-retry
language: python
severity: warning
message: This function calls itself from its own `except`, with no counter, deadline or delay.
note: |
  While the failure lasts, it hits the failing service as fast as it can, until a RecursionError
  buries the real error. If the function is safe to repeat, let the error escape, and decorate it:

      import relance

      @relance.retry(attempts=5)
      def load(url):
          ...  # the body of the try
# Without this, ast-grep also underlines every node that a condition below looked at.
labels:
  RETRY: { style: primary }
utils:
  # Other arguments make it a fallback or a walk, which has an end of its own.
  same-argument:
    any:
      - kind: comment
      - { kind: keyword_argument, has: { field: value, matches: same-argument } }
      - { kind: "list_splat, dictionary_splat", has: { matches: same-argument } }
      - { kind: binary_operator, regex: '(?i)^\w*(attempt|retr|tries)\w* ?\+ ?1$' }
      - kind: identifier
        pattern: $ARGUMENT
        inside:
          stopBy: { matches: python-scope }
          has: { field: parameters, has: { stopBy: end, pattern: $ARGUMENT } }
        not:
          inside:
            stopBy: { matches: python-scope }
            kind: try_statement
            has: { stopBy: end, kind: "assignment, augmented_assignment", has: { field: left, pattern: $ARGUMENT } }
  same-call:
    kind: call
    all:
      - has: { field: function, matches: python-own-name }
      - has: { field: arguments, not: { has: { pattern: $_, not: { matches: same-argument } } } }
rule:
  pattern: $RETRY
  kind: except_clause
  all:
    - has: { stopBy: { any: [matches: python-scope, kind: except_clause] }, matches: same-call }
    - matches: python-failure-handler
    - inside:
        stopBy: { matches: python-scope }
        kind: function_definition
        has: { field: body, not: { has: { stopBy: end, matches: python-restraint } } }
