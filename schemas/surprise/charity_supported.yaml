# A surprise slot of TAC KBP 2010. The examples are invented.
name: per:charity_supported
subject: PERSON
description: a charity that the person supports
filler: ORGANIZATION
examples:
  - "[Ona Brel] donated her fee to the [Clearwater Children's Fund]."
  - "[Tam Ruiz] is a patron of the [Mountain Rescue Trust]."
  - "[Helen Marsh] ran the marathon to raise money for [Harbour Hospice]."
  - "The [Open Door Foundation] thanked [David Okafor] for his gift of $2 million."
  - "[Peter Lindqvist] has volunteered for the [Northern Wildlife Society] for years."
counter_examples:
  - "[Maria Castell] received a grant from the [Open Door Foundation]."
