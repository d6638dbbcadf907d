# Model-written and model-labelled. Forums say "sorry" where support teams often say "apologize".
strong reaction:
  - We apologize for the mix-up with your booking.
  - We sincerely apologize.
  - I apologize for the long wait.
  - We apologise for any trouble this has caused.
  - I do apologise for the confusion.
  - We truly apologize that your parcel arrived damaged.
  - I want to apologize for how this was handled.
  - Please accept our apologies.
  - My apologies for the late answer.
  - Our sincere apologies for the outage.
  - Apologies for the hassle!
  - Apologies that the app keeps crashing on you.
  - We deeply regret the distress this has caused you.
  - We're very sorry about the missed delivery.
  - So sorry for the frustration!
  - We hate to hear that your trip was spoiled.
