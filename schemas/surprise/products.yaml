# A surprise slot of TAC KBP 2010. The examples are invented.
name: org:products
subject: ORGANIZATION
description: a product that the organization makes
examples:
  - "[Corvale Motors] builds the [Zephyr GT] at its plant in Ohio."
  - "The [PX-200] is a digital camera made by [Hikari Optical]."
  - "[Tessaly Software] released [Ledger Pro] in March."
  - "Sales of [Nexor]'s [Pulse 5] smartphone doubled last year."
  - "[Halden Group] manufactures [wind turbines] for export."
counter_examples:
  - "[Basin Air Rescue] ordered three [Falcon II] helicopters."
