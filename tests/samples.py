"""Small networks that tests share. In the one that each dialect holds, any wrong order of rows shows."""

import polars as pl

import bayesnet as bn

# Version 1 of polars wraps an error from a lazy frame's source in one of its own.
LAZY_ERROR = (bn.UnknownNameError, *[pl.exceptions.ComputeError] * pl.__version__.startswith("1."))

STATES = {"Rain": ("yes", "no"), "Hose": ("off", "low", "high"), "Lawn": ("wet", "dry")}
PARENTS = {"Rain": (), "Hose": (), "Lawn": ("Rain", "Hose")}
ROWS = {
    "Rain": [[0.2, 0.8]],
    "Hose": [[0.5, 0.3, 0.2]],
    "Lawn": [[0.7, 0.3], [0.8, 0.2], [0.9, 0.1], [0.05, 0.95], [0.4, 0.6], [0.65, 0.35]],
}

BIF = """network Garden {
}
variable Rain {
  type discrete [ 2 ] { yes, no };
}
variable Hose {
  type discrete [ 3 ] { off, low, high };
}
variable Lawn {
  type discrete [ 2 ] { wet, dry };
}
probability ( Rain ) {
  table 0.2, 0.8;
}
probability ( Hose ) {
  table 0.5, 0.3, 0.2;
}
probability ( Lawn | Rain, Hose ) {
  (yes, off) 0.7, 0.3;
  (no, off) 0.05, 0.95;
  (yes, low) 0.8, 0.2;
  (no, low) 0.4, 0.6;
  (yes, high) 0.9, 0.1;
  (no, high) 0.65, 0.35;
}
"""

JAVABAYES = """// A comment with a "quote and a {
network "Garden" { property "author = someone; or { other"; }
probability ( "Lawn" "Rain" "Hose" ) { /* before its variables,
  and with the child slowest */
  table 0.7 0.8 0.9 5.0E-2 0.4 0.65 // wet
        0.3 0.2 0.1 0.95 0.6 0.35;
}
variable "Rain" { type discrete[2] { "yes" "no" }; property "observed yes"; }
variable "Hose" {
  property cost = 3
  type discrete[3] { "off" "low" "high" };
}
variable "Lawn" { type discrete[2] { "wet" "dry" }; }
probability ( "Rain" ) { default 0.2 0.8; }
probability ( "Hose" ) { table .5 .3 .2 ; }
"""

NET = """net { name = "Garden"; HR_Desc = "Why the lawn is wet;
50% of a {story}"; }
node Rain { label = "Rain \\"today\\""; states = ("yes" "no"); HR_Desc = "From the sky"; }
discrete node Hose { states = (off low high); position = (1 2); }
node Lawn { states = ("wet" "dry"); }
potential (Rain |) { data = (0.2 0.8); }
potential (Hose) { data = (50 30 20); experience = 100; }
potential (Lawn | Rain Hose) {
  data = (((0.7 0.3)   % yes off
           (0.8 0.2) (0.9 0.1))
          ((0.05 0.95) (0.4 0.6) (0.65 0.35)));
}
"""

DNE = """// ~->[DNET-1]->~
bnet G {
title = "Garden";
visual V1 { nodefont = font {shape= "Arial"; size= 9;}; };
define node Plain { kind = NATURE; discrete = TRUE; };
node Note { kind = CONSTANT; title = "Just a note"; };
node Rain (Plain) {
  states = (yes, no); parents = ();
  probs = (0.2);
  title = "Rain \\"today\\""; comment = "From the \\
     sky"; evidence = yes;
};
node Hose { kind = NATURE; states = (off, low, high); levels = (0, 1, 5); probs = (0.5, 0.3, 0.2); };
node Lawn {
  kind = NATURE; parents = (Rain, Hose); states = (wet, dry);
  probs = // wet dry
    (0.7, 0.3, 0.8, 0.2, 0.9, 0.1, // yes ;
     0.05, 0.95, 0.4, 0.6, 0.65, 0.35);
};
};
"""

XMLBIF = """<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3" xmlns="urn:example">
<NETWORK><NAME>Garden</NAME>
<VARIABLE TYPE="nature"><NAME> Rain </NAME><OUTCOME>yes</OUTCOME><OUTCOME>no</OUTCOME>
  <PROPERTY>label = Rain "today"</PROPERTY><PROPERTY>description = From the sky</PROPERTY></VARIABLE>
<VARIABLE><NAME>Hose</NAME><OUTCOME>off</OUTCOME><OUTCOME>low</OUTCOME><OUTCOME>high</OUTCOME></VARIABLE>
<VARIABLE><NAME>Lawn</NAME><OUTCOME>wet</OUTCOME><OUTCOME>dry</OUTCOME></VARIABLE>
<DEFINITION><FOR>Rain</FOR><TABLE>0.2 0.8</TABLE></DEFINITION>
<DEFINITION><FOR>Hose</FOR><TABLE>0.5 0.3 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>Lawn</FOR><GIVEN>Rain</GIVEN><GIVEN>Hose</GIVEN>
<TABLE>0.7 0.3 0.8 0.2 0.9 0.1 <!-- no -->
0.05 0.95 0.4 0.6 0.65 0.35</TABLE></DEFINITION>
</NETWORK></BIF>
"""

XMLBIF_02 = (
    XMLBIF.replace('<?xml version="1.0"?>', '<?XML VERSION="1.0"?>')
    .replace("DEFINITION", "PROBABILITY")
    .replace("OUTCOME", "VALUE")
    .replace("0.7 0.3 0.8 0.2 0.9 0.1", "0.7 0.8 0.9 0.05 0.4 0.65")
    .replace("0.05 0.95 0.4 0.6 0.65 0.35", "0.3 0.2 0.1 0.95 0.6 0.35")
)

XDSL = """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="G"><nodes>
<cpt id="Rain"><state id="yes"/><state id="no"/><probabilities>0.2 0.8</probabilities></cpt>
<cpt id="Hose"><state id="off"/><state id="low"/><state id="high"/>
  <probabilities>0.5 0.3 0.2</probabilities></cpt>
<cpt id="Lawn"><state id="wet"/><state id="dry"/><parents>Rain Hose</parents>
  <probabilities>0.7 0.3 0.8 0.2 0.9 0.1 0.05 0.95 0.4 0.6 0.65 0.35</probabilities></cpt>
</nodes><extensions><genie name="Garden"><submodel id="Weather">
<node id="Rain"><name>Rain "today"</name><comment>From the sky</comment></node>
</submodel></genie></extensions></smile>
"""

UAI = """BAYES
3
2 3 2
3
3 0 1 2
1 0
1 1

12
0.7 0.3 0.8 0.2 0.9 0.1
5e-2 0.95 0.4 0.6 0.65 0.35
2 0.2 0.8
3 0.5 0.3 0.2
"""

FILES = {
    "bnlearn.bif": BIF,
    "javabayes.bif": JAVABAYES,
    "hugin.net": NET,
    "netica.dne": DNE,
    "three.xmlbif": XMLBIF,
    "two.xml": XMLBIF_02,
    "genie.xdsl": XDSL,
    "numbers.uai": UAI,
}


def content(net):
    """Everything about a network that its answers depend on, to the last bit."""
    return {name: (v.states, v.parents, v.table.tolist()) for name, v in net.variables.items()}


def _symptom(if_ill, if_well):
    return {
        "states": ["yes", "no"],
        "parents": ["Disease"],
        "table": {"yes": [if_ill, "rest"], "no": [if_well, "rest"]},
    }


def _disease(fever, cough):
    """P(Disease) in CLINIC by Bayes' theorem. None is unobserved."""
    ill, well = 0.1, 0.9
    for state, if_ill, if_well in ((fever, 0.9, 0.2), (cough, 0.7, 0.1)):
        if state is not None:
            ill *= if_ill if state == "yes" else 1 - if_ill
            well *= if_well if state == "yes" else 1 - if_well
    return ill / (ill + well)


CLINIC = {"Disease": {"probability": 0.1}, "Fever": _symptom(0.9, 0.2), "Cough": _symptom(0.7, 0.1)}
DISEASE = {(f, c): _disease(f, c) for f in ("yes", "no", None) for c in ("yes", "no", None)}
