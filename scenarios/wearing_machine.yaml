bayesnet: 1
title: A wearing machine
description: >
  A machine wears from week to week, and faster if it came from a poor batch. Wear cannot be seen, but it
  shows in noise and in vibration. The figures are invented.

variables:
  Batch:
    constant: yes
    prior: {sound: 80%, poor: 20%}
  Wear:
    scale: [good, worn, failing]
    parents: [Batch, previous(Wear)]
    table:
      sound: {good: [0.97, 0.03, 0], worn: [0, 0.95, 0.05], failing: failing}
      poor:  {good: [0.85, 0.15, 0], worn: [0, 0.80, 0.20], failing: failing}
    first: {prior: {good: 95%, worn: 5%}}
  Noisy:
    parents: [Wear]
    probability: {good: 5%, worn: 40%, failing: 90%}
  Vibration:
    scale: [low, medium, high]
    parents: [Wear]
    table:
      good:    [0.85, 0.14, 0.01]
      worn:    [0.30, 0.55, 0.15]
      failing: [0.05, 0.25, 0.70]

questions:
  - title: Three weeks of growing vibration
    steps: 3
    ask: [Wear_3, Batch]
    given: {Vibration_1: low, Vibration_2: medium, Vibration_3: high, Noisy_3: yes}
    expect: {Wear_3: {failing: 55.6%}, Batch: {poor: 61.2%}}
  - title: A year on, unobserved
    steps: 52
    ask: Wear_52
    expect: {Wear_52: {failing: 67.8%}}
