bayesnet: 1
title: Gambler's ruin
description: >
  A gambler has 2 coins, and stakes one at a time until there are 4 or none. Each bet wins 40% of the time.
  The chance of reaching the goal is then only 4 in 13.
source: Christiaan Huygens, De ratiociniis in ludo aleae (1657)

parameters:
  luck: 0.4
  start: 2
  goal: 4

variables:
  Win:
    probability: luck
  Coins:
    description: What the gambler has after this step's bet. Step 1 is before any bet.
    states: 0..goal
    equals: previous(Coins) if previous(Coins) in [0, goal] else previous(Coins) + (1 if Win else -1)
    first: {equals: start}

questions:
  - title: After two bets
    steps: 3
    expect: {Coins_3: {0: 0.36, 2: 0.48, 4: 0.16}}
  - title: In the long run
    steps: 120
    expect: {Coins_120: {4: 4/13, 0: 9/13}}
