bayesnet: 1
title: Two people and one coin
description: >
  A coin is either fair or lands heads 80% of the time. A sceptic gives the bias one chance in ten, and a
  believer gives it nine. They watch the same flips, and the evidence brings them together.

parameters:
  bias: 80%

variables:
  Observer:
    description: Whose prior belief is used
    states: [sceptic, believer]
    prior: uniform
  Coin:
    states: [biased, fair]
    parents: [Observer]
    table:
      sceptic:  {biased: 10%, fair: rest}
      believer: {biased: 90%, fair: rest}
  Flip:
    repeat: 24
    states: [heads, tails]
    parents: [Coin]
    table:
      biased: {heads: bias, tails: rest}
      fair: uniform

questions:
  - title: The sceptic after 4 heads in 5 flips
    ask: Coin
    do: {Observer: sceptic}
    given: &five {Flip_1: heads, Flip_2: heads, Flip_3: tails, Flip_4: heads, Flip_5: heads}
    expect: {Coin: {biased: 22.56%}}
    show: [steps]
  - title: The believer after 4 heads in 5 flips
    ask: Coin
    do: {Observer: believer}
    given: *five
    expect: {Coin: {biased: 95.93%}}
  - title: The sceptic after 21 heads in 24 flips
    ask: Coin
    do: {Observer: sceptic}
    given: &all {
      Flip_1: heads,  Flip_2: heads,  Flip_3: tails,  Flip_4: heads,  Flip_5: heads,  Flip_6: heads,
      Flip_7: heads,  Flip_8: heads,  Flip_9: heads,  Flip_10: heads, Flip_11: tails, Flip_12: heads,
      Flip_13: heads, Flip_14: heads, Flip_15: heads, Flip_16: heads, Flip_17: heads, Flip_18: heads,
      Flip_19: heads, Flip_20: tails, Flip_21: heads, Flip_22: heads, Flip_23: heads, Flip_24: heads}
    expect: {Coin: {biased: 99.28%}}
  - title: The believer after 21 heads in 24 flips
    description: They began 80 points apart, and are now within one.
    ask: Coin
    do: {Observer: believer}
    given: *all
    expect: {Coin: {biased: 99.99%}}
