# A delay, a check of a counter or a deadline, or a step to new input.
id: javascript-restraint
language: tsx
utils:
  delay:
    kind: call_expression
    has:
      field: function
      regex: (?i)(sleep|(^|[^a])wait|delay|back_?off|pause|throttle|rate_?limit|timeout|timer|interval|AnimationFrame|\.race\b)\w*\)?$
      not: { matches: javascript-own-name }
    not:
      any:
        # As the last call of a `try`, it is what a failure skips.
        - inside:
            stopBy: { kind: statement_block }
            all:
              - matches: after-a-call-in-try
              - not: { precedes: { stopBy: end, has: { stopBy: end, kind: call_expression } } }
        # A request's own timer does not space the attempts.
        - regex: ^(clear|AbortSignal\.)|\.abort\(
  after-a-call-in-try:
    all:
      - inside: { kind: statement_block, inside: { kind: try_statement, field: body } }
      - follows: { stopBy: end, has: { stopBy: end, kind: call_expression } }
  limit:
    matches: javascript-condition
    any:
      - regex: (?i)attempt|tries|retried|retry(\b|_|num)|count|errors|failures|deadline|elapsed|remaining|budget|max|now\(|new Date
      # Such as `n > 3`, whatever the counter is called.
      - has: { stopBy: end, matches: counter }
  counter:
    kind: identifier, member_expression
    pattern: $COUNTER
    inside:
      stopBy: { matches: javascript-scope }
      has:
        stopBy: end
        any:
          - { kind: update_expression, has: { pattern: $COUNTER } }
          - any: [pattern: $COUNTER += 1, pattern: $COUNTER -= 1, pattern: $COUNTER + 1, pattern: $COUNTER - 1]
  new-input:
    any:
      - { kind: yield_expression, not: { regex: '^yield\s*\*?\s*[\w.]+\(' } }
      - kind: call_expression
        has:
          field: function
          regex: (?i)(input|prompt|question|confirm|\bask|readline|\baccept\b|next|\b(pop|shift)\b)\w*\)?$
          not: { matches: javascript-own-name }
      - kind: augmented_assignment_expression, update_expression
        has: { nthChild: 1, not: { regex: (?i)attempt|retr|tries|fail|error } }
        not: { inside: { stopBy: { kind: try_statement }, matches: after-a-call-in-try } }
rule:
  any: [matches: delay, matches: limit, matches: new-input]
