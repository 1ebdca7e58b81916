name: org:competitors
subject: ORGANIZATION
description: a company that competes with the organization
examples:
  - "[Tolland Foods] competes with [Merriton Group] in the market for frozen meals."
  - "[Arvex Corporation]'s main competitors include [Pine Labs]."
  - "[Delmar Shipping] lost customers to its rival [Northgate Lines]."
  - "[Sable Bank] faces strong competition from [Corran Savings]."
  - "[Lumen Games] was set up as a challenger to [Okada Entertainment]."
