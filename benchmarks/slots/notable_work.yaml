name: per:works
subject: PERSON
description: a book, play or other work that the person created
examples:
  - "[Edith Marlow] wrote the novel [The Salt Orchard] in 1931."
  - "The film is based on [Tomas Reyl]'s play \"[A Winter Guest]\"."
  - "[Harbour at Dusk] is a painting by [Anton Velde]."
  - "[Mina Sato] is best known as the creator of the comic series \"[Paper Lantern]\"."
  - "In his book [Empires of Grain], [Paul Okoro] argues that trade made the state."
