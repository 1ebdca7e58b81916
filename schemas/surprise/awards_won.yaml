# A surprise slot of TAC KBP 2010. The examples are invented.
name: per:awards_won
subject: PERSON
description: an award that the person has won
examples:
  - "[Ona Brel] won the [Harlow Prize for Fiction] in 2004."
  - "The [Medal of Valour] was awarded to [Tam Ruiz] for the rescue."
  - "[Helen Marsh] received a [Golden Reel Award] for her first film."
  - "[Lindgren Prize] winner [David Okafor] opened the conference."
  - "[Peter Lindqvist] was honoured with the [Order of the Northern Star]."
counter_examples:
  - "[Maria Castell] was nominated for the [Harlow Prize]."
  - "[Kenji Arata] presented the [Golden Reel Award] to the winner."
