id: javascript-recursive-retry
language: tsx
severity: warning
message: This function calls itself from its own `catch`, with no counter, deadline or delay.
note: |
  While the failure lasts, the caller never gets an answer, and the failing service is hit as fast
  as it can be. If the function is safe to repeat, let the error escape, and call it like this:

      import { retry } from "relance";

      const result = await retry(() => load(url), { attempts: 5 });
# Without this, ast-grep also underlines every node that a condition below looked at.
labels:
  RETRY: { style: primary }
utils:
  # Other arguments make it a fallback or a walk, which has an end of its own.
  same-argument:
    any:
      - kind: comment
      - { kind: "spread_element, object", not: { has: { pattern: $_, not: { matches: same-argument } } } }
      - { kind: binary_expression, regex: '(?i)^\w*(attempt|retr|tries)\w* ?\+ ?1$' }
      - kind: identifier, shorthand_property_identifier
        pattern: $ARGUMENT
        inside:
          stopBy: { matches: javascript-scope }
          matches: javascript-scope
          any:
            - has: { field: parameter, pattern: $ARGUMENT }
            - has: { field: parameters, has: { stopBy: end, pattern: $ARGUMENT } }
          not:
            has:
              stopBy: end
              kind: assignment_expression, augmented_assignment_expression, update_expression
              has: { nthChild: 1, pattern: $ARGUMENT }
              not: { pattern: $ARGUMENT = $ARGUMENT || $_ }
  same-call:
    kind: call_expression
    all:
      - has: { field: function, matches: javascript-own-name }
      - has: { field: arguments, not: { has: { pattern: $_, not: { matches: same-argument } } } }
  rejection-handler:
    any:
      - nthChild: { position: 2, ofRule: { not: { kind: comment } } }
      - inside: { follows: { stopBy: end, has: { field: property, regex: ^catch$ } } }
  retrying-handler:
    all:
      - any:
          # `.catch(load)` passes the error, so it is the same call only if `load` takes nothing.
          - matches: javascript-own-name
            inside: { stopBy: { matches: javascript-scope }, matches: javascript-scope, has: { field: parameters, regex: ^\(\)$ } }
          - has: { stopBy: { any: [matches: javascript-scope, kind: catch_clause] }, matches: same-call }
      - matches: javascript-failure-handler
rule:
  pattern: $RETRY
  all:
    - any:
        - { kind: catch_clause, matches: retrying-handler }
        - kind: call_expression
          all:
            - has: { field: function, has: { field: property, regex: ^(catch|then)$ } }
            - has: { field: arguments, has: { all: [matches: rejection-handler, matches: retrying-handler] } }
    - inside:
        stopBy: { matches: javascript-scope }
        matches: javascript-scope
        has: { field: body, not: { has: { stopBy: end, matches: javascript-restraint } } }
