bayesnet: 1
title: The taxi witness
description: >
  A taxi drives off after an accident at night. Of the city's taxis 85% are blue and the rest are
  green. A witness, who gets the colour right 80% of the time, says what they saw.
source: After Tversky and Kahneman's cab problem

parameters:
  accuracy: 80%

variables:
  Taxi:
    description: The colour of the taxi
    prior: {blue: 85%, green: 15%}
  Witness:
    description: The colour that the witness reports
    states: [blue, green]
    parents: [Taxi]
    table:
      blue:  {blue: accuracy, green: rest}
      green: {blue: rest, green: accuracy}

questions:
  - title: What will the witness say?
    ask: Witness
    expect: {Witness: {blue: 71/100}}
  - title: The witness says blue
    ask: Taxi
    given: {Witness: blue}
    expect: {Taxi: {blue: 68/71}}
    show: [frequencies]
  - title: The witness says green
    description: Blue is still the better bet, because green taxis are rarer than the witness's mistakes.
    ask: Taxi
    given: {Witness: green}
    expect: {Taxi: {blue: 17/29}}
    show: [odds, frequencies]
  - title: A sharper witness says green
    description: The word green is believed only from a witness who is right more than 85% of the time.
    ask: Taxi
    given: {Witness: green}
    set: {accuracy: 95%}
    expect: {Taxi: {green: 57/74}}
