// Made-up customers of a shop, and what they write. The same seed gives the same texts.
const FIRST = "Anna Zoë Mehmet Priya José Chen Olga Kwame Sofia Liam Yuki Noor Björn Amara Mateo Chloé".split(" ");
const SYLLABLES = "ba ko mül ler son ski ez ra ni to wa lin ov da gu er mo chi an vik".split(" ");
const THINGS = "kettle lamp blanket backpack headphones jacket toaster mirror keyboard charger sandals tent".split(" ");
const ASKS = [
  "Where is my order #ORDER? The THING should have come last week.",
  "I was charged twice for order #ORDER. Please refund one of the payments.",
  "The THING from order ORD-ORDER arrived broken, and I would like a refund or a replacement.",
  "Can you change the delivery address of order #ORDER? We have moved since I bought the THING.",
  "Please send the invoice for ORD-ORDER to EMAIL, as my accountant needs it.",
  "注文 ORDER の THING がまだ届きません。配送状況を確認してください。",
];
const ANSWERS = [
  "I have looked at order ORDER. The parcel left our warehouse and is with the carrier, who expects to deliver it within three working days.",
  "Thank you for your patience. The payment for order ORDER has been checked, and the money will be back on your card within a week.",
  "I am sorry about the THING. A replacement for order ORDER is on its way, and you need not send the first one back.",
];
const CUSTOMERS = 30_000;
const VOCABULARY = 30_000;

export function createTexts(seed = 1) {
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const pick = (list) => list[Math.floor(random() * list.length)];
  const spell = (number) =>
    [...number.toString(SYLLABLES.length)].map((digit) => SYLLABLES[Number.parseInt(digit, 36)]).join("");
  /** As in real text, a word is about as common as one over its rank. */
  const words = (length) => Array.from({ length }, () => spell(Math.floor(VOCABULARY ** random()) + 20)).join(" ");

  function write(order) {
    const number = Math.floor(random() * CUSTOMERS);
    const [first, last] = [
      FIRST[number % FIRST.length],
      spell(number + 8000).replace(/^./, (one) => one.toUpperCase()),
    ];
    const email = `${first}.${last}@example.com`.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
    const thing = pick(THINGS);
    const fill = (text) => text.replace("ORDER", order).replace("THING", thing).replace("EMAIL", email);
    return {
      customer: `cus_${number}`,
      email,
      request: `Hello. ${fill(pick(ASKS))} ${words(15)}. Thanks, ${first} ${last}`,
      answer: `${fill(pick(ANSWERS))} ${words(25)}.`,
    };
  }
  return { random, pick, write };
}
