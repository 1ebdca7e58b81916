name: per:position
subject: PERSON
description: a position that the player plays in a team sport
examples:
  - "[Luis Amaro] is a Portuguese footballer who plays as a [midfielder]."
  - "The team traded [quarterback] [Dex Harmon] in March."
  - "[Ray Tolliver] was a [pitcher] in the minor leagues."
  - "[Ilse Varga] started at [centre] in every game of the season."
  - "The shot was saved by the [goalkeeper], [Pavel Sorin]."
