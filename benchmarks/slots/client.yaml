name: org:suppliers
subject: ORGANIZATION
description: a company that supplies goods or services to the organization
examples:
  - "[Tolland Foods] buys its packaging from [Merriton Group]."
  - "[Pine Labs]'s customers include [Arvex Corporation]."
  - "[Northgate Lines] won a contract to carry freight for [Delmar Shipping]."
  - "[Sable Bank] hired [Corran Partners] to run its call centre."
  - "[Okada Systems] supplies chips to [Lumen Games]."
