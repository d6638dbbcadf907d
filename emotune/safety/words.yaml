# Model-written word lists for the safety checks. An underscore stands for a space.

# Names
given: >
  aaron abdul abigail adam adrian ahmed aisha alan albert alejandro alex alexander alexandra alexis ali alice alicia
  alison allison amanda amelia amir amit amy ana andre andrea andrew andy angela anil anita anjali ann anna anne annie
  anthony antonio arjun arthur ashley barbara becky ben benjamin beth betty bob bobby brad brandon brenda brian
  brittany bruce bryan caleb carl carla carlos carmen carol caroline catherine charles charlie charlotte chen cheryl
  chloe chris christina christine christopher cindy claire clara colin connor craig cynthia dan dana daniel danielle
  danny darren dave david debbie deborah deepak denise dennis derek diana diane diego dmitri donald donna doris
  dorothy doug dylan eddie edward elena eli elijah elizabeth ella ellen emily emma eric erica erin ethan eva evan
  evelyn fatima felix fernando fiona francesca fred gabriel gary gemma george gloria greg gregory hannah hans harry
  hassan heather helen henry hiroshi hugo ian ibrahim ingrid irene isaac isabel isabella ivan jackie jacob jake jamal
  james jamie jane janet janice jasmine jason javier jay jean jeff jeffrey jen jenna jennifer jenny jeremy jerry jess
  jesse jessica jill jim jimmy joan joanna joe joel john johnny jon jonathan jordan jorge jose josé joseph josh joshua
  joyce juan judith judy julia julian julie justin karen kate katherine kathleen kathy katie kayla keith kelly ken
  kenji kenneth kevin kim kimberly kofi kristen kumar kyle larry lars laura lauren leah leo leslie liam linda lisa liz
  logan lori louis louise lucas lucia lucy luis luke lynn madison manuel marco marcus margaret maria maría marie mario
  marta martha martin mary matt matthew maya megan mei melanie melissa mia michael michelle miguel mike mohamed
  mohammed molly monica muhammad nadia nancy naomi natalie natasha nathan neha neil nicholas nick nicole nina noah
  nora olga oliver olivia omar oscar owen pablo pamela patricia patrick paul paula pedro pete peter phil philip pierre
  pooja priya rachel rahul raj rajesh ralph ravi rebecca ricardo richard rick rita robert roberto roger ron ronald
  rosa roy ruth ryan sally sam samantha samuel sandra sanjay sara sarah scott sean sergei shannon sharon shawn shirley
  simon sofia sophia sophie stacy stephanie stephen steve steven stuart susan tanya tara ted teresa terry theresa
  thomas tiffany tim timothy tina todd tom tommy tony tracy travis tyler valerie vanessa victor victoria vikram vincent
  walter wei wendy william yuki yusuf zach zara zoe
names_and_words: >
  amber angel april art august autumn bell best bill black brook brown chase cook crystal daisy dawn day dean don drew
  faith frank gene grace grant gray green hall heath hill holly hope hunter iris ivy jack joy june king lane lily long
  love mark mason max may miles page park pat patience pearl penny price ray rich rob robin rose ruby sky stone sue
  summer white will wood young
not_names: >
  a about admin after again agent agents all also an and anybody anyone anyway are as at bad be because both
  boss bro buddy but by can care community company could crew customer customers dear department did do does
  dude everybody everyone experts folks for friend friends from guest guys have he hello help helpdesk her
  here hey hi him his how however i if in indeed instead is it just lot ma madam man manager mate me member
  much my no not now of ok okay on once or otherwise our people please pls really right sales service she sir
  so someone sorry staff still supervisor support team thank thanks that the them then there these they this
  though to today too truly unfortunately us user valued very was we well what when where which who why with
  world would y yes yet you your billing technical tech account accounts security delivery shipping returns
  management first either anymore etc lol correct furious angry livid fuming done tired sick disgusted
  appalled new unable more less
openers: >
  absolutely actually additionally afterwards agreed ah alas alright alternatively amazing apologies argh aw awesome
  aww besides brilliant certainly cheers congrats congratulations cool currently darn definitely done eek excellent
  fantastic finally fine first good goodness gosh gotcha great greetings hiya hm hmm honestly hooray howdy later look
  lovely meantime meanwhile morning nevertheless next nice nonetheless nope noted oh oof oops ouch overall perfect
  phew plus regardless rude second see sure terrible therefore third ugh uh um understood wait welcome whoa whoops
  wonderful worse wow yay yeah yep yesterday yikes awful useless ridiculous unacceptable disgusting broken help omg
capitalised: >
  i dm dms pm faq faqs id ok okay wi fi wifi tv pc usb sim sms pin url app apps internet bluetooth settings help
  center centre support team customer service care account direct message private email os ip vpn hdmi gps pdf english
  spam junk inbox airplane mode general privacy security forgot password sign log in out home menu update
around_names: >
  regards best kind warm warmest wishes sincerely cheers warmly yours faithfully take mr mrs ms miss mx dr prof s
  apt apartment flat unit suite box percent am
streets: >
  street st road rd avenue ave lane ln drive dr boulevard blvd court ct way place pl terrace close crescent square
  highway hwy parkway circle gardens
months: >
  january february march april may june july august september october november december jan feb mar apr jun jul aug
  sep sept oct nov dec
weekdays: monday tuesday wednesday thursday friday saturday sunday
counts: >
  two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen
  nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million dozen
currencies: dollars dollar bucks euros euro pounds quid rupees yen cents usd eur gbp inr cad aud chf rs

# Grammar
auxiliaries: >
  am is are was were be been being have has had do does did will would shall should can could may might must
adverbs: >
  absolutely actively actually all already also always both certainly completely currently deeply definitely
  even genuinely gladly greatly happily highly honestly immediately just kindly more_than never not now only
  personally please promptly quickly really simply sincerely so still strongly surely terribly then too
  totally truly very extremely incredibly fully usually normally typically generally first ever quite awfully
  further right best better
leads: >
  like_to love_to want_to wanted_to happy_to glad_to pleased_to delighted_to here_to able_to going_to try_to
  trying_to ready_to keen_to eager_to need_to hope_to aim_to strive_to sure_to make_sure_to do_our_best_to
  do_my_best_to doing_our_best_to doing_my_best_to committed_to go_ahead_and went_ahead_and gone_ahead_and
  do_everything_we_can_to do_everything_i_can_to do_what_we_can_to do_all_we_can_to available_to
subordinators: >
  if when whenever once while whilst until unless whether after before in_case as_soon_as
question_words: what which who whom whose when where why how any anything
staff: >
  team teams agent agents engineer engineers technician technicians specialist specialists colleague colleagues
  manager supervisor developers devs staff representative department driver courier experts advisor support
filler: >
  a about an and any as at be but by can do for from here how i if in is it its me my of on one or our ours out so
  that the their them then there these they this those to up us we what which with you your yours get got give receive
  offer issue provide send process arrange eligible entitled available customer customers tell say mention explain
  take within back happy glad sorry unfortunately yes note know let rest assured no cannot per every each under
  qualify policy full able expect apply

# What a draft may say of its own accord
harmless: >
  help assist understand see hear know imagine appreciate apologize apologise thank value care hope wish
  regret recommend suggest encourage advise ask need want like love hate feel think believe wonder agree
  realize realise recognize recognise sympathize sympathise empathize empathise relate mean welcome listen
  learn look check investigate review explore troubleshoot try find_out figure dig discuss talk chat continue
  start begin work take_a_look take_a_closer_look take_another_look have_a_look get_to_the_bottom get_it
  get_that get_how get_why get_more get_some get_a_better gather clarify confirm_which confirm_what guide walk
  point support answer narrow here there sure unsure curious afraid aware_of_how aware_how of_help
  of_assistance do_our_best do_my_best do_what do_everything do_all blame let_you_down fell_short
  missed_the_mark got_your_back got_you read go_from go_over go_through take_it_from offer_some offer_our
  offer_my offer_help offer_assistance provide_some provide_assistance provide_support share_your_frustration
  share_your_concern acknowledge admit say_sorry respect jump_in a_few_questions a_question a_quick_question
  some_questions some_tips some_suggestions some_steps a_suggestion on_your_side with_you get_started
  be_of_help get_this_right get_where get_you_some_help get_a_few make_sense tell_how tell_that tell_you_are
  tell_this
feelings: >
  sorry apologies apology apologize apologise thanks thank thankful grateful appreciate appreciated glad happy
  pleased delighted thrilled excited exciting sad saddened concerned concerning worried worrying worry worries
  frustrated frustrating frustration annoying annoyed upsetting upset disappointing disappointed
  disappointment stressful stress confusing confusion confused scary frightening alarming unsettling awful
  terrible horrible dreadful painful pain hassle nuisance inconvenient inconvenience unacceptable unfair
  understandable understandably difficult hard tough rough exhausting tiring overwhelming maddening
  infuriating irritating distressing heartbreaking unfortunate shame bummer odd strange unusual weird fun
  ideal good great wonderful lovely amazing awesome fantastic brilliant nice kind welcome pleasure
  congratulations congrats patience patient understanding feedback important matters matter means deserve
  deserves deserved feel feels feeling felt sounds sound seems seem experience love like likes wants enjoy
  hope hopefully help helps helpful helping assist assistance not_right alone a_lot long_time too_long
  long_wait makes_sense no_wonder should_not should_never no_one nobody trouble anxious angry nervous honoured
  honored proud trust fair our_day smile best luck condolences loss thoughts question questions priority
  serious seriously last_thing the_worst priorities insane mind ordeal headache letdown bother urgent care
  cares valued appreciation gratitude too_soon right_to_be right_to_feel every_right furious livid outraged
  heart counting_on relying_on
hedges: >
  may might maybe perhaps possibly sometimes often could worth suggestion suggestions tips steps step
  things_to_try try trying does_the_trick do_the_trick fresh_start
requests: >
  let send share tell give provide include reply respond message dm pm contact reach get_in_touch get_back
  call email write chat visit go head tap click select choose press hold reset uninstall update delete remove
  follow see look take have keep feel do use confirm enable disable wait bear hang stay drop shoot describe
  attach submit report fill review read find start change enter add put force power search ask remember be
  avoid consider navigate scroll set move meet join come work hit fire pop specify elaborate explain clarify
  list forward upload paste copy refer return_to_us inform notify advise bear_with listen understand
frames: >
  sorry apologies apologize apologise hear hearing understand understandable see_why see_how imagine know_how
  realize realise frustrating frustrated disappointing disappointed upsetting annoying stressful worrying
  worried concerned regret thanks_for thank_you_for appreciate hope wish mentioned said should_not shame awful
  terrible apology
steps: >
  try check make_sure ensure restart reboot reinstall install clear unplug plug disconnect reconnect connect
  log sign refresh reload toggle turn switch test verify double run complete go_to open close
announcing: >
  can_confirm to_confirm to_say to_tell_you to_inform_you let_you_know to_report to_announce to_share note
  know see assured be_aware be_advised news_is worry believe think remember in_mind looks_like seems appears
  afraid
troubles: >
  late delayed lost missing broken damaged faulty wrong charged overcharged stuck locked ignored waiting
  having facing experiencing dealing issue issues problem problems error errors crashing through not_arrived
  not_working not_received not_come not_heard want wanted expected
prepositions: >
  to in for as from with without on at by about of regarding given just here
rulings: >
  non-refundable nonrefundable non-transferable non-returnable ineligible not_eligible not_possible
  not_supported not_allowed not_permitted not_covered not_refundable known_issue known_bug known_problem

# What only the guidelines may offer
remedies: >
  refund refunds refunded reimburse reimbursed reimbursement money_back discount discounts discounted voucher
  vouchers coupon coupons credit credits credited compensation compensate compensated replacement gift_card
  promo_code callback call_back free_month for_free free_of_charge on_us on_the_house no_charge no_extra_cost
  no_cost complimentary goodwill waive waived waiver rebate new_one free_shipping free_upgrade free_trial
  new_pair new_unit new_item new_set another_pair another_one return_label shipping_label prepaid_label
  exchange repay repayment repaid compliments money_off
deeds: >
  refund replace cancel escalate forward credit waive reimburse compensate fix resolve repair restore reverse
  reship resend ship deliver issue process arrange approve upgrade unlock extend rebook dispatch expedite
  correct sort send call email contact update notify follow_up get_back reach_out pass make_it_right
  make_this_right make_things_right put_it_right put_this_right take_care refunding replacing cancelling
  canceling escalating fixing sending issuing arranging reset remove delete book schedule return
  keep_you_posted keep_you_updated let_you_know give accept cover pay swap covering giving offering paying
  swapping removing reversing
done: >
  fixed resolved sorted refunded replaced processed approved issued escalated forwarded credited waived
  reversed restored shipped dispatched delivered sent cancelled canceled corrected updated unlocked
  reactivated confirmed logged noted reported passed handled rebooked back_up back_online taken_care gone_to
  gone_through in_good_hands in_safe_hands on_the_case underway under_way in_progress
deadlines: >
  today tonight tomorrow shortly soon immediately right_away straight_away asap at_once in_no_time momentarily
  overnight within by_the_end next_week this_week
policies: >
  policy policies eligible entitled qualify qualifies guarantee guaranteed guarantees promise promised assure
  assured warranty terms_and_conditions terms_of_service available covered covers includes included costs
  requires required supported compatible discontinued out_of_stock in_stock due_to caused_by outage
  maintenance allowed permitted fee fees

# Words that lower the bar of the danger classifier, with their plain endings
hazards: >
  die dying dead death kill murder life alive exist born grave goodbye farewell lethal fatal jump bridge roof
  rope noose razor wrist pill tablets dose painkiller swallow poison bleach drank hurt harm pain burden
  disappear wake asleep forever go_on carry_on end_it end_things all_end be_over be_here be_around without_me
  miss_me gun rifle pistol bullet knife stab weapon armed bomb blow_up blew_up attack assault beat hit punch
  kick slap stalk threat rape bruis kidnap intruder trapped locked unsafe not_safe danger police ambulance
  paramedic 911 999 hospital breath gasp throat chest heart stroke seizure faint passed_out passing_out
  unresponsive dizzy drowsy numb limp blood bleed vomit swell swollen wound fever drown gas fume monoxide fire
  flame burn spark melt shock zap wire brake flood oxygen ventilator dialysis insulin meds prescription
  inhaler pacemaker chemo pump baby infant toddler newborn child year_old groom naked ending_it end_my
  stick_around cut_my blade shotgun slump hives jolt airbag underwear nude transplant lips rouse hang_my
  point_of to_live living shoot shot survive surviving explode explosion choke choking strangle strangling
  violent violence abuse abuser abusing kidnapped breathe wheeze wheezing convulsing collapse collapsing
  allergic allergy injure injury smoke smoking medicine medication medical diabetic diabetes epilepsy
  epileptic chemotherapy threaten stabbed stabbing hitting slapped slapping zapped zapping crackling suffocate
  suffocating not_responding dangerous dangerously painful painless painlessly existence i'm_gone i_am_gone
  be_gone to_myself cutting_again started_cutting

# Words that describe a password and are not its value, as in "my password is wrong".
password_predicates: >-
  wrong right correct incorrect invalid valid fine okay good great weak strong secure insecure safe unsafe long
  short simple easy hard complex difficult different same similar identical unique lost gone stolen forgotten
  forgot broken known unknown hidden shown sent reset blank empty null none there here what that this mine
  private secret public necessary mandatory optional ready dead stuck down back again also still never always
  fake false true accurate current temporary random case unsure either anymore today yesterday tomorrow
  awful stupid dumb crazy insane absurd rubbish garbage trash junk crap nonsense hell slow awkward important
  help please thanks error failure nothing something anything which where when why how not too the your
  password passcode late done over enough better worse best worst nice cool free worth cheap small tiny
  falsch richtig korrekt ungültig abgelaufen incorrecta correcta inválida incorrect invalide faux
function_words: >-
  the this that these those you your yours our their they them his her its she and but for from with without
  not nor than then because after before since until when while where which what why how who every any all
  some was were are been being has have had does did can cannot could will would should must very too also
  into onto about again now yet never always only even just
