# A scenario: variables, how they depend on each other, and questions about them.
#   bayesnet run FILE             answers the questions
#   bayesnet run FILE --out DIR   draws them too
bayesnet: 1
title: Why is the grass wet?

# Named numbers, to use below and to change with --set rain=50%.
# A number can be written 0.2, 20%, 1/5, 1 in 5, or as arithmetic: (1 - rain) / 2.
parameters:
  rain: 20%

variables:
  # A variable with no parents and the states yes and no needs only the chance of yes.
  Rain:
    probability: rain

  # For other states, give a prior. Its keys are the states, and rest is whatever remains.
  Season:
    prior: {summer: 1/4, other: rest}

  # A variable with parents has a table: one level per parent, in order, down to a row.
  Sprinkler:
    states: [running, idle]
    parents: [Season, Rain]
    table:
      summer:
        yes: {running: 10%, idle: rest}
        no:  {running: 60%, idle: rest}
      otherwise:                # every season not listed
        otherwise: idle         # a state's name alone makes it certain

  # A noisy-OR has a chance for each cause acting alone, and a leak for all other causes.
  WetGrass:
    noisy_or:
      causes:
        Rain: 90%
        Sprinkler: {running: 80%}
      leak: 1%

  # A rule works a variable out from its parents. Put states in quotes.
  WastedWater:
    parents: [Rain, Sprinkler]
    equals: Rain == 'yes' and Sprinkler == 'running'

questions:
  - title: The grass is wet
    ask: [Rain, Sprinkler]
    given: {WetGrass: yes}
    show: [frequencies]         # also: bayes, odds, steps, findings

  - title: The sprinkler is switched on
    ask: WastedWater
    do: {Sprinkler: running}    # forced, so it says nothing about the rain
    expect: {WastedWater: {yes: rain}}   # checked on every run
