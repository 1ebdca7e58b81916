name: per:rank
subject: PERSON
description: a military rank that the person held
examples:
  - "[Owen Tarr] was a [lieutenant colonel] in the British Army."
  - "The squadron was commanded by [Rear Admiral] [Felix Dorn]."
  - "[Ada Quill] was promoted to [captain] in 1944."
  - "[Ivo Brandt] retired from the air force with the rank of [major general]."
  - "The medal went to [Sergeant] [Luis Amaro], who had held the bridge."
