bayesnet: 1
title: Monty Hall
description: >
  A car is behind one of three doors, and goats are behind the others. You pick a door. The host, who
  knows where the car is, opens another door to show a goat. Do you stay, or switch to the third door?

variables:
  Car:
    description: The door that hides the car
    states: [A, B, C]
    prior: uniform
  Pick:
    description: The door that you pick first
    states: [A, B, C]
    prior: uniform
  Host:
    description: The door that the host opens
    states: [A, B, C]
    parents: [Car, Pick]
    uniform_where: Host != Car and Host != Pick
  Strategy:
    states: [stay, switch]
    prior: uniform
  Final:
    description: The door that you end with
    states: [A, B, C]
    parents: [Strategy, Pick, Host]
    uniform_where: Final == Pick if Strategy == 'stay' else Final not in [Pick, Host]
  Win:
    parents: [Final, Car]
    equals: Final == Car

questions:
  - title: You pick A and the host opens B
    description: The host must open B if the car is behind C, but does so only half the time if it is behind A.
    ask: Car
    given: {Pick: A, Host: B}
    expect: {Car: {A: 1/3, B: 0, C: 2/3}}
    show: [odds]
    hypothesis: {Car: A}
    versus: {Car: C}
  - title: Always switch
    ask: Win
    do: {Strategy: switch}
    expect: {Win: {yes: 2/3}}
  - title: Always stay
    ask: Win
    do: {Strategy: stay}
    expect: {Win: {yes: 1/3}}
  - title: You learn only that the car is not behind B
    description: This is the question that people answer by mistake. It leaves out how the host chooses.
    ask: Car
    given: {Pick: A, Car: [A, C]}
    expect: {Car: {A: 1/2, C: 1/2}}
