id: javascript-endless-retry
language: tsx
severity: warning
message: This loop swallows an error and tries again at once, with no counter, deadline or delay.
note: |
  While the failure lasts, the loop never ends, hides the error, and hits the failing service as
  fast as it can. If the work is safe to repeat, bound and space the attempts:

      import { retry } from "relance";

      const result = await retry(async () => { /* the body of the try */ }, { attempts: 5 });
# Without this, ast-grep also underlines every node that a condition below looked at.
labels:
  RETRY: { style: primary }
utils:
  loop:
    kind: while_statement, do_statement, for_statement, for_in_statement
  exit:
    kind: break_statement, return_statement, throw_statement
  # Every path through it leaves the loop.
  leaves:
    any:
      - matches: exit
      - { kind: "statement_block, else_clause", has: { matches: leaves } }
      - kind: if_statement
        all:
          - has: { field: consequence, matches: leaves }
          - has: { field: alternative, matches: leaves }
  may-leave:
    any:
      - matches: exit
      - has: { stopBy: { matches: javascript-scope }, matches: exit }
  # After the `try`, a test that only a success can pass.
  success-test:
    kind: if_statement
    has:
      field: condition
      any:
        - regex: ^\([\w.?]+(\.ok|\.status ===? 200)\)$
        - has: { kind: identifier, pattern: $RESULT }
          inside: { follows: { stopBy: end, kind: try_statement, matches: sets-result } }
    not: { has: { kind: else_clause } }
  sets-result:
    has:
      field: body
      has: { stopBy: end, kind: assignment_expression, has: { field: left, pattern: $RESULT } }
  goes-round:
    matches: javascript-failure-handler
    any:
      - has: { stopBy: { matches: loop }, kind: continue_statement }
      - not:
          any:
            - has: { field: body, matches: leaves }
            - has: { stopBy: end, kind: switch_statement }
            - inside: { precedes: { stopBy: end, matches: may-leave, not: { matches: success-test } } }
  # Input that can differ each round, as opposed to a fresh connection.
  new-value:
    kind: call_expression
    inside: { stopBy: { kind: statement_block }, kind: "variable_declarator, assignment_expression" }
    has: { field: function, not: { regex: (?i)connect|open|session|client|socket|proxy|time|abort|now|stringify } }
  swallowing-try:
    kind: try_statement
    has: { field: handler, matches: goes-round }
    not:
      any:
        - follows: { stopBy: end, any: [matches: may-leave, has: { stopBy: end, matches: new-value }] }
        # Only failures get past this `try`, so a helper called there probably restrains them.
        - has: { field: body, matches: leaves }
          precedes: { stopBy: end, has: { stopBy: end, kind: call_expression }, not: { has: { matches: javascript-log } } }
        - has: { field: finalizer, matches: may-leave }
  forever:
    has: { field: condition, regex: '^(\((true|1|!0)\)|true|;)$' }
    not: { has: { field: increment, pattern: $_, not: { regex: (?i)attempt|retr|tries } } }
  until-flag:
    kind: while_statement, do_statement
    any:
      - all:
          - has:
              field: condition
              has:
                any:
                  - pattern: "!$RESULT"
                  - kind: binary_expression
                    regex: ^[\w.]+ ?===? ?(null|undefined|false)$
                    has: { field: left, pattern: $RESULT }
          - has: { field: body, has: { all: [matches: swallowing-try, matches: sets-result] } }
      - all:
          - has: { field: condition, has: { pattern: $RESULT } }
          - has: { field: body, has: { matches: swallowing-try, has: { stopBy: end, pattern: $RESULT = false } } }
  until-success:
    matches: swallowing-try
    any:
      - has: { field: body, matches: leaves }
      - precedes: { stopBy: end, any: [matches: exit, matches: success-test] }
  # A worker's next round handles the next item, which is no retry.
  takes-work:
    any:
      - kind: call_expression
        regex: (?i)^[\w.#]*(\.get\(\)|(read|recv|receive|dequeue|take|poll|consume)\w*\()
      - { kind: "lexical_declaration, variable_declaration", precedes: { stopBy: end, kind: try_statement } }
rule:
  pattern: $RETRY
  kind: while_statement, do_statement, for_statement
  all:
    - any:
        - matches: until-flag
        - matches: forever
          has:
            field: body
            any:
              - matches: until-success
              - has: { matches: until-success }
              - { has: { matches: swallowing-try }, not: { has: { stopBy: end, matches: takes-work } } }
    - not: { has: { field: body, has: { stopBy: end, matches: javascript-restraint } } }
