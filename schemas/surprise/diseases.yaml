# A surprise slot of TAC KBP 2010. The examples are invented.
name: per:diseases
subject: PERSON
description: an illness that the person has or had
examples:
  - "[Ona Brel] was diagnosed with [multiple sclerosis] in 1990."
  - "[Tam Ruiz] has suffered from [asthma] since childhood."
  - "After a long struggle with [lung cancer], [Helen Marsh] returned to the stage."
  - "[David Okafor] contracted [malaria] on his first expedition."
  - "[Parkinson's disease] forced [Peter Lindqvist] to retire."
counter_examples:
  - "[Maria Castell] has spent ten years studying [tuberculosis]."
  - "[Kenji Arata] raised money for children with [leukaemia]."
