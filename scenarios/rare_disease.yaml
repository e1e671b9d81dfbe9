bayesnet: 1
title: A test for a rare disease
description: >
  One person in a thousand has a disease. A test finds 99% of those who have it, and wrongly flags 1% of
  those who do not. The test can be repeated, and its errors are independent.

parameters:
  base_rate: 1 in 1000
  sensitivity: 99%
  false_positive: 1%

variables:
  Disease:
    probability: base_rate
  Test:
    repeat: 2
    states: [positive, negative]
    parents: [Disease]
    table:
      yes: {positive: sensitivity, negative: rest}
      no:  {positive: false_positive, negative: rest}

questions:
  - title: One positive test
    description: The healthy are so many that their false alarms outnumber the true ones ten to one.
    ask: Disease
    given: {Test_1: positive}
    expect: {Disease: {yes: 11/122}}
    show: [frequencies]
  - title: A second positive test
    ask: Disease
    given: {Test_1: positive, Test_2: positive}
    expect: {Disease: {yes: 363/400}}
    show: [steps]
  - title: A positive test, then a negative one
    description: The two results are equally strong, so they cancel.
    ask: Disease
    given: {Test_1: positive, Test_2: negative}
    expect: {Disease: {yes: 1 in 1000}}
