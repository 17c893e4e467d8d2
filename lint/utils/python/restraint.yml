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
    # As the last call of a `try`, it is what a failure skips.
    not:
      inside:
        stopBy: { kind: expression_statement }
        all:
          - matches: after-a-call-in-try
          - not: { precedes: { stopBy: end, has: { stopBy: end, kind: call } } }
  after-a-call-in-try:
    all:
      - inside: { kind: block, inside: { kind: try_statement, field: body } }
      - follows: { stopBy: end, has: { stopBy: end, kind: call } }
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
      - kind: augmented_assignment
        has: { field: left, not: { regex: (?i)attempt|retr|tries|fail|error } }
        not: { inside: { stopBy: { kind: try_statement }, matches: after-a-call-in-try } }
      - kind: call
        has:
          field: function
          regex: (?i)(input|prompt|getpass|confirm|interact|\bask|readline|\baccept\b|next|\bpop(left|item)?\b)\w*$
          not: { matches: python-own-name }
rule:
  any: [matches: delay, matches: limit, matches: new-input]
