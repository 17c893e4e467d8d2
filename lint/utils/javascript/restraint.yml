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
        - matches: skipped-on-failure
        # A request's own timer does not space the attempts.
        - regex: ^(clear|AbortSignal\.)|\.abort\(
  skipped-on-failure:
    inside:
      stopBy: { kind: statement_block }
      kind: expression_statement
      follows: { stopBy: end, has: { stopBy: end, kind: call_expression } }
      not: { precedes: { stopBy: end, has: { stopBy: end, kind: call_expression } } }
      inside: { inside: { kind: try_statement, field: body } }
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
      - { kind: subscript_expression, has: { field: index, kind: update_expression } }
rule:
  any: [matches: delay, matches: limit, matches: new-input]
