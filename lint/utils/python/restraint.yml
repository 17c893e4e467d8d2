# A delay, a check of a counter or a deadline, or a step to new input.
id: python-restraint
language: python
utils:
  delay:
    kind: call
    has:
      field: function
      regex: (?i)(sleep|wait|delay|back_?off|pause|throttle|rate_?limit|call_later|timer|\bselect\b|\btick\b)\w*$
      not: { matches: python-own-name }
    not: { matches: skipped-on-failure }
  skipped-on-failure:
    inside:
      stopBy: { kind: expression_statement }
      kind: expression_statement
      follows: { stopBy: end, has: { stopBy: end, kind: call } }
      not: { precedes: { stopBy: end, has: { stopBy: end, kind: call } } }
      inside: { inside: { kind: try_statement, field: body } }
  limit:
    matches: python-condition
    any:
      - regex: (?i)attempt|tries|retried|retry(\b|_)|count|errors|failures|deadline|elapsed|remaining|budget|max|time\(|monotonic|now\(
      # Such as `n > 3`, whatever the counter is called.
      - matches: counter
      - has: { stopBy: end, matches: counter }
  counter:
    kind: identifier, attribute
    pattern: $COUNTER
    inside:
      stopBy: { matches: python-scope }
      kind: while_statement, for_statement, function_definition
      has:
        stopBy: end
        any: [pattern: $COUNTER += 1, pattern: $COUNTER -= 1, pattern: $COUNTER + 1, pattern: $COUNTER - 1]
  new-input:
    any:
      - kind: yield
      - kind: call
        has:
          field: function
          regex: (?i)(input|prompt|getpass|confirm|interact|\bask|readline|\baccept\b|next|\bpop(left|item)?\b)\w*$
          not: { matches: python-own-name }
rule:
  any: [matches: delay, matches: limit, matches: new-input]
