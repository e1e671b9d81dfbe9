bayesnet: 1
title: The prosecutor's fallacy
description: >
  A suspect's blood matches a trace at the scene, as only one innocent person's in ten thousand would. The
  prosecutor calls that the chance of innocence. But any of the town's 100,001 adults could have left it.

parameters:
  adults: 100001
  random_match: 1 in 10000

variables:
  Suspect:
    prior: {guilty: 1 in adults, innocent: rest}
  Blood:
    states: [match, different]
    parents: [Suspect]
    table:
      guilty: match
      innocent: {match: random_match, different: rest}
  Camera:
    description: Whether a camera shows the suspect near the scene
    states: [seen, unseen]
    parents: [Suspect]
    table:
      guilty:   {seen: 60%, unseen: rest}
      innocent: {seen: 0.2%, unseen: rest}

questions:
  - title: What the laboratory knows
    description: This is the chance of a match given innocence.
    ask: Blood
    given: {Suspect: innocent}
    expect: {Blood: {match: 1 in 10000}}
  - title: What the jury needs
    description: This is the chance of guilt given a match. Ten innocent people match as well.
    ask: Suspect
    given: {Blood: match}
    expect: {Suspect: {guilty: 1/11}}
    show: [frequencies]
  - title: With a second, independent piece of evidence
    ask: Suspect
    given: {Blood: match, Camera: seen}
    expect: {Suspect: {guilty: 30/31}}
    show: [odds, steps]
  - title: The match alone, on an island of 101 adults
    ask: Suspect
    given: {Blood: match}
    set: {adults: 101}
    expect: {Suspect: {guilty: 100/101}}
