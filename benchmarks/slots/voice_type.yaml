name: per:voice_type
subject: PERSON
description: the voice type of the singer
examples:
  - "[Clara Ostrow] is an Austrian operatic [soprano] who made her debut in Graz."
  - "The [tenor] [Mateo Ferrand] sang the title role."
  - "[Ivo Brandt] began his career as a [baritone]."
  - "The songs were written for [Edna Pryce], a Welsh [contralto]."
  - "Critics praised the dark [bass] voice of [Pavel Sorin]."
