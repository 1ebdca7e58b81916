name: org:partners
subject: ORGANIZATION
description: an organization that works in partnership with the organization
examples:
  - "[Tolland Foods] has partnered with [Merriton Group] to sell frozen meals."
  - "[Arvex Corporation] signed a cooperation agreement with [Pine Labs] in 2011."
  - "[Delmar Shipping] and [Northgate Lines] formed a joint venture."
  - "The card was developed by [Sable Bank] in collaboration with [Corran Savings]."
  - "[Lumen Games] teamed up with [Okada Entertainment] on a new series."
