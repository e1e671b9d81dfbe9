bayesnet: 1
title: Monty Hall with a host who does not know
description: >
  The same three doors, but this host has forgotten where the car is and opens either of the other two at
  random. You see the same thing as before, a goat behind B, and yet switching gains nothing.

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
    parents: [Pick]
    uniform_where: Host != Pick
  Shown:
    description: What stands behind the opened door
    states: [goat, car]
    parents: [Host, Car]
    equals: "'car' if Host == Car else 'goat'"

questions:
  - title: You pick A, and B happens to show a goat
    description: The host was as likely to open B with the car behind A as with the car behind C.
    ask: Car
    given: {Pick: A, Host: B, Shown: goat}
    expect: {Car: {A: 1/2, B: 0, C: 1/2}}
    show: [odds]
    hypothesis: {Car: A}
    versus: {Car: C}
  - title: How often does this host spoil the game?
    ask: Shown
    expect: {Shown: {car: 1/3}}
