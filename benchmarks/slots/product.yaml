name: org:offerings
subject: ORGANIZATION
description: a product or service that the company offers
examples:
  - "[Tessaly Software] launched [Ledger Pro] in 2012."
  - "[Halden Group] manufactures [wind turbines] for export."
  - "[Northgate Partners] provides [payroll services] to small firms."
  - "[Star Harbour] is a video game developed by [Lumen Games]."
  - "[Tolland Foods]'s products include [frozen pizza]."
