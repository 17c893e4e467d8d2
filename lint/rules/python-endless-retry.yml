id: python-endless-retry
language: python
severity: warning
message: This loop swallows an error and tries again at once, with no counter, deadline or delay.
note: |
  While the failure lasts, the loop never ends, hides the error, and hits the failing service as
  fast as it can. If the work is safe to repeat, bound and space the attempts:

      import relance

      for attempt in relance.Policy(attempts=5):
          with attempt:
              ...  # the body of the try
# Without this, ast-grep also underlines every node that a condition below looked at.
labels:
  RETRY: { style: primary }
utils:
  loop-or-scope:
    any: [kind: "while_statement, for_statement", matches: python-scope]
  exit:
    kind: break_statement, return_statement, raise_statement
  # Every path through it leaves the loop.
  leaves:
    any:
      - matches: exit
      - { kind: "block, else_clause, with_statement", has: { matches: leaves } }
      - kind: if_statement
        all:
          - has: { kind: else_clause, matches: leaves }
          - not: { has: { stopBy: { kind: block }, kind: block, not: { matches: leaves } } }
  may-leave:
    any:
      - matches: exit
      - has: { stopBy: { matches: python-scope }, matches: exit }
  # After the `try`, a test that only a success can pass.
  success-test:
    kind: if_statement
    has:
      field: condition
      any:
        - regex: ^[\w.]+(\.ok|\.status(_code)? == 200)$
        - any: [pattern: $RESULT is not None, { kind: identifier, pattern: $RESULT }]
          inside: { follows: { stopBy: end, kind: try_statement, has: { field: body, matches: sets-result } } }
    not: { has: { kind: "else_clause, elif_clause" } }
  sets-result:
    has: { stopBy: end, kind: assignment, has: { field: left, pattern: $RESULT } }
  goes-round:
    matches: python-failure-handler
    any:
      - has: { stopBy: { matches: loop-or-scope }, kind: continue_statement }
      - not:
          any:
            - has: { kind: block, matches: leaves }
            - inside: { precedes: { stopBy: end, matches: may-leave, not: { matches: success-test } } }
  # Input that can differ each round, as opposed to a fresh connection.
  new-value:
    kind: assignment
    has:
      field: right
      kind: call, await
      not: { regex: '^(await )?[\w."]*(\b[A-Z]\w*|(?i:connect|open|session|client|cursor|socket|proxy|time|format)\w*)\(' }
  swallowing-try:
    kind: try_statement
    has: { matches: goes-round }
    not:
      any:
        - follows: { stopBy: end, any: [matches: may-leave, has: { stopBy: end, matches: new-value }] }
        # Only failures get past this `try`, so a helper called there probably restrains them.
        - has: { kind: "block, else_clause", matches: leaves }
          precedes: { stopBy: end, has: { stopBy: end, kind: call }, not: { has: { matches: python-log } } }
        - has: { kind: finally_clause, matches: may-leave }
  forever:
    any:
      - { kind: while_statement, has: { field: condition, regex: '^\(?(True|1)\)?$' } }
      - { kind: for_statement, has: { field: right, regex: '^(itertools\.)?count\(' }, not: { matches: tests-index } }
  tests-index:
    all:
      - has: { field: left, pattern: $INDEX }
      - has: { stopBy: end, pattern: $INDEX, not: { regex: (?i)attempt|retr|tries|^_$ } }
  until-flag:
    kind: while_statement
    any:
      - all:
          - has:
              field: condition
              any: [pattern: not $RESULT, pattern: $RESULT is None, pattern: $RESULT == None, pattern: $RESULT == False, pattern: $RESULT is False]
          - has: { field: body, has: { matches: swallowing-try, has: { kind: "block, else_clause", matches: sets-result } } }
      - all:
          - has: { field: condition, pattern: $RESULT }
          - has: { field: body, has: { matches: swallowing-try, has: { stopBy: end, pattern: $RESULT = False } } }
  until-success:
    matches: swallowing-try
    any:
      - has: { kind: "block, else_clause", matches: leaves }
      - precedes: { stopBy: end, any: [matches: exit, matches: success-test] }
  # A worker's next round handles the next item, which is no retry.
  takes-work:
    any:
      - kind: call
        regex: (?i)^[\w.]*(\.get(_nowait)?\((\)|block|timeout|True)|(read|recv|receive|dequeue|take|poll|consume)\w*\()
      - { kind: assignment, inside: { precedes: { stopBy: end, kind: try_statement } } }
rule:
  pattern: $RETRY
  kind: while_statement, for_statement
  all:
    - any:
        - matches: until-flag
        - matches: forever
          has:
            field: body
            any:
              - has: { matches: until-success }
              - has: { kind: with_statement, has: { field: body, has: { matches: until-success } } }
              - { has: { matches: swallowing-try }, not: { has: { stopBy: end, matches: takes-work } } }
    - not: { has: { field: body, has: { stopBy: end, matches: python-restraint } } }
