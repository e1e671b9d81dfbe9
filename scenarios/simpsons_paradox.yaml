bayesnet: 1
title: Simpson's paradox
description: >
  A new drug helps mild cases and severe ones alike. But doctors give it mostly to the severe cases, so those
  who take it recover less often. Seeing who took the drug and giving it to everyone are different questions.
source: The numbers are invented for teaching

variables:
  Severity:
    prior: {mild: 50%, severe: 50%}
  Treatment:
    states: [drug, none]
    parents: [Severity]
    table:
      mild:   {drug: 20%, none: rest}
      severe: {drug: 80%, none: rest}
  Recovery:
    states: [yes, no]
    parents: [Severity, Treatment]
    table:
      mild:
        drug: {yes: 90%, no: rest}
        none: {yes: 80%, no: rest}
      severe:
        drug: {yes: 40%, no: rest}
        none: {yes: 30%, no: rest}

questions:
  - title: Those who took the drug
    ask: Recovery
    given: {Treatment: drug}
    expect: {Recovery: {yes: 1/2}}
  - title: Those who did not
    description: The drug seems to cost 20 points.
    ask: Recovery
    given: {Treatment: none}
    expect: {Recovery: {yes: 7/10}}
  - title: Give the drug to everyone
    ask: Recovery
    do: {Treatment: drug}
    expect: {Recovery: {yes: 13/20}}
  - title: Give it to nobody
    description: In truth the drug gains 10 points.
    ask: Recovery
    do: {Treatment: none}
    expect: {Recovery: {yes: 11/20}}
