# Emotion families, in stacking order from negative to positive.
# A family's `colours` are assigned to its labels in the order of its `words`.
anger:
  polarity: negative
  colours: ["#c8372d", "#ee7b45", "#85201c", "#f0a595"]
  words: >-
    anger angry mad ang furious fury rage enraged outraged outrage irate livid hostile hate hatred abusive
    annoyance annoyed irritated irritation frustrated frustration fru impatient exasperated cross upset
    disapproval jealous jealousy envy envious resentful bitter offended negative neg bad complaint detractor
disgust:
  polarity: negative
  colours: ["#8a6a3b", "#bb9a62", "#5e4624"]
  words: disgust disgusted contempt revolted repulsed scorn
fear:
  polarity: negative
  colours: ["#8458b3", "#b592d8", "#573380", "#d3bde9"]
  words: >-
    fear afraid scared frightened fearful terrified terror horror panic nervous nervousness anxious anxiety
    worried worry concerned apprehensive stressed stress alarmed overwhelmed uneasy distress distressed
sadness:
  polarity: negative
  colours: ["#3f6fb5", "#82a9de", "#244478", "#b4cdee"]
  words: >-
    sad sadness unhappy disappointed disappointment dissatisfied unsatisfied grief devastated heartbroken hurt
    lonely loneliness depressed depression despair hopeless miserable remorse regret guilt guilty shame
    ashamed embarrassed embarrassment pessimism pessimistic bored boredom
surprise:
  colours: ["#e6b12e", "#f3d47e", "#b3830f", "#f7e5b2"]
  words: >-
    surprise surprised astonished amazed shocked confused confusion puzzled unsure uncertain curious curiosity
    realization realisation interest interested anticipation anticipating
neutral:
  colours: ["#aab1ba", "#7d8691", "#ccd1d7", "#5b636d"]
  words: >-
    neutral neu none ok okay calm factual indifferent other mixed passive questioning acknowledging agreeing
    suggesting nostalgic nostalgia sentimental prepared
affection:
  polarity: positive
  colours: ["#1d9fae", "#72c9d2", "#11707c", "#a9e0e5"]
  words: >-
    love loving affection caring admiration impressed approval gratitude grateful thankful trust trusting
    faithful praise appreciative sympathizing sympathy consoling encouraging wishing desire
joy:
  polarity: positive
  colours: ["#35955a", "#82c47f", "#1d6638", "#b7dea8"]
  words: >-
    joy joyful happy hap happiness glad pleased delighted delight satisfied satisfaction content cheerful
    amusement amused excited excitement exc enthusiastic optimism optimistic hope hopeful pride proud confident
    powerful peaceful relief relieved positive pos good promoter
