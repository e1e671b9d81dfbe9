bayesnet: 1
title: The burglar alarm, and explaining away
description: >
  An alarm can be set off by a burglar or by an earthquake. The two have nothing to do with each other,
  yet once the alarm rings, news of one makes the other less likely.
source: After Pearl's burglary example

variables:
  Burglary:
    probability: 1 in 1000
  Earthquake:
    probability: 2 in 1000
  Alarm:
    states: [ringing, silent]
    parents: [Burglary, Earthquake]
    table:
      yes:
        yes: {ringing: 95%, silent: rest}
        no:  {ringing: 94%, silent: rest}
      no:
        yes: {ringing: 29%, silent: rest}
        no:  {ringing: 0.1%, silent: rest}
  Radio:
    description: Whether the radio reports an earthquake
    states: [report, nothing]
    parents: [Earthquake]
    table:
      yes: {report: 90%, nothing: rest}
      no: nothing

questions:
  - title: The alarm rings
    ask: [Burglary, Earthquake]
    given: {Alarm: ringing}
    expect: {Burglary: {yes: 37.36%}, Earthquake: {yes: 23.10%}}
  - title: The radio then reports an earthquake
    description: The earthquake accounts for the alarm, and the burglar is explained away.
    ask: Burglary
    given: {Alarm: ringing, Radio: report}
    expect: {Burglary: {yes: 0.327%}}
    show: [steps]
  - title: The report alone
    ask: Burglary
    given: {Radio: report}
    expect: {Burglary: {yes: 1 in 1000}}
  - title: You think that you hear the alarm
    description: A faint sound, nine times as likely if the alarm is ringing, is an uncertain observation.
    ask: Burglary
    likelihood: {Alarm: {ringing: 9, silent: 1}}
    expect: {Burglary: {yes: 0.835%}}
