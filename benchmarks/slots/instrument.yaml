name: per:instrument
subject: PERSON
description: a musical instrument that the person plays
examples:
  - "[Nora Quill] plays the [cello] in a string quartet."
  - "[Dex Harmon] is an American jazz [trumpet] player."
  - "The album features [Luis Amaro] on [drums]."
  - "[Ilse Varga] studied [piano] at the conservatory from the age of nine."
  - "The song ends with an [electric guitar] solo by [Ray Tolliver]."
