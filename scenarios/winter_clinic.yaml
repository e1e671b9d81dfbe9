bayesnet: 1
title: Flu, cold or allergy
description: >
  Each symptom is a noisy-OR: any illness can produce it alone, so it takes one number per cause in place of
  a row for every combination of causes.
source: The numbers are invented for teaching

variables:
  Flu:
    probability: 5%
  Cold:
    probability: 20%
  Allergy:
    probability: 10%
  Smoker:
    prior: {never: 75%, light: 15%, heavy: 10%}
  Fever:
    noisy_or:
      causes: {Flu: 90%, Cold: 10%}
      leak: 1%
  Cough:
    noisy_or:
      causes:
        Flu: 80%
        Cold: 50%
        Smoker: {light: 10%, heavy: 40%}
      leak: 2%
  Sneezing:
    noisy_or:
      causes: {Cold: 70%, Allergy: 90%}
      leak: 2%

questions:
  - title: A fever and a cough
    ask: [Flu, Cold]
    given: {Fever: yes, Cough: yes}
    expect: {Flu: {yes: 76.3%}}
  - title: The same patient is sneezing too
    description: Flu does not cause sneezing, but a cold does, and a cold can explain the rest.
    ask: [Flu, Cold]
    given: {Fever: yes, Cough: yes, Sneezing: yes}
    expect: {Flu: {yes: 52.9%}, Cold: {yes: 81.4%}}
    show: [steps]
  - title: Sneezing, with no fever and no cough
    ask: [Cold, Allergy]
    given: {Sneezing: yes, Fever: no, Cough: no}
    expect: {Allergy: {yes: 53.1%}}
