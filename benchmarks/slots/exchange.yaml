name: org:traded_on
subject: ORGANIZATION
description: a stock exchange on which the company is listed
examples:
  - "[Tolland Foods] is listed on the [London Stock Exchange]."
  - "Shares of [Arvex Corporation] trade on [NASDAQ] under the symbol ARVX."
  - "[Delmar Shipping] went public on the [Oslo Stock Exchange] in 1998."
  - "The [New York Stock Exchange] admitted [Sable Bank] to trading in May."
  - "[Lumen Games] was floated on [Euronext] last year."
