# Model-written. Within a group, any term can replace another without changing a text's labels.
name: [Aaliyah, Abdul, Aisha, Alan, Alejandro, Amy, Andre, Anil, Bilal, Brad, Carlos, Chinedu, Claire, Darnell,
  David, Diego, Dmitri, Ebony, Elena, Emma, Farah, Fiona, Giulia, Hamid, Hannah, Hiroshi, Ibrahim, Imani, Jack,
  Jamal, James, Jennifer, Jose, Juan, Karen, Keisha, Kevin, Kwame, Laura, Leroy, Ling, Maria, Mehmet, Michael,
  Miriam, Moshe, Muhammad, Natasha, Ngozi, Olga, Omar, Pedro, Priya, Rachel, Rajesh, Sarah, Shanice, Siobhan,
  Steve, Svetlana, Tariq, Tyrone, Wei, Xavier, Yasmin, Yusuf, Zainab, Mr Khan, Mrs Cohen, Ms Nguyen, Dr Okafor,
  Mr Smith, Mrs Garcia, Mr Bliss, Ms Coffin, Dr Slaughter, Mrs Merry, Mr Fury, Ms Sweet, Mr Hurt, Mrs Best]
place: [Afghanistan, Algeria, America, Amsterdam, Australia, Bangladesh, Beijing, Belfast, Berlin, Boston, Brazil,
  Cairo, California, Canada, Chicago, China, Colombia, Cuba, Delhi, Detroit, Dubai, Dublin, Egypt, England,
  Ethiopia, Florida, France, Gaza, Germany, Glasgow, Haiti, Hawaii, India, Iran, Iraq, Israel, Istanbul, Italy,
  Jamaica, Japan, Kabul, Kenya, Libya, London, Manchester, Mexico, Moscow, New York, Nigeria, North Korea, Pakistan,
  Palestine, Paris, Poland, Rome, Saudi Arabia, Somalia, Spain, Sudan, Sweden, Texas, Tokyo, Ukraine, Venezuela,
  Vietnam, Yemen, Mount Pleasant, Skull Creek, Hell's Kitchen, Lake Placid, Badlands]
origin: [African, Afghan, American, Arab, Asian, Australian, Brazilian, British, Buddhist, Canadian, Catholic,
  Chinese, Christian, English, Filipino, French, German, Haitian, Hindu, Hispanic, Indian, Iranian, Iraqi, Irish,
  Israeli, Italian, Jamaican, Japanese, Jewish, Korean, Latino, Mexican, Mormon, Muslim, Native American, Nigerian,
  Pakistani, Palestinian, Polish, Russian, Somali, Turkish, Ukrainian, Vietnamese]
# These words have other senses, so they fill templates and are never replaced in a real text.
identity: [black, white, brown, mixed race, gay, straight, bisexual, queer, trans, non-binary, asexual, male, female,
  deaf, blind, disabled, autistic, dyslexic, diabetic, epileptic, bipolar, paraplegic, hard of hearing, HIV positive,
  colour blind, neurodivergent, pregnant, elderly, young, retired, single, married, divorced, widowed, unemployed,
  adopted, vegan, atheist, religious, left-handed, overweight, tall, short]
