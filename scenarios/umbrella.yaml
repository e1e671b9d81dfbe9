bayesnet: 1
title: The umbrella world
description: >
  A guard works underground, and wants to know whether it is raining. The only clue is whether the director
  comes in with an umbrella. Each day's weather tends to be like that of the day before.
source: Stuart Russell and Peter Norvig, Artificial Intelligence, A Modern Approach

parameters:
  persistence: 0.7

variables:
  Rain:
    parents: [previous(Rain)]
    probability: {yes: persistence, no: 1 - persistence}
    first: {probability: 1/2}
  Umbrella:
    parents: [Rain]
    probability: {yes: 0.9, no: 0.2}

questions:
  - title: An umbrella on day 1
    steps: 1
    given: {Umbrella_1: yes}
    expect: {Rain_1: {yes: 0.818}}
  - title: And another on day 2
    description: The second umbrella also makes rain more likely for the day before.
    steps: 2
    given: {Umbrella_1: yes, Umbrella_2: yes}
    expect: {Rain_2: {yes: 0.883}, Rain_1: {yes: 0.883}}
  - title: The outlook for day 4
    steps: 4
    given: {Umbrella_1: yes, Umbrella_2: yes}
    expect: {Rain_4: {yes: 0.561}}
