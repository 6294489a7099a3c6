import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PassageIndex } from "../../src/kits/research/passage-index.ts";
import { makeFolder } from "../rig/project.ts";
import { researcher } from "./research.ts";

/** Gives a search over these passages, which gives the texts that it finds, best first. */
function indexAll(texts) {
  const index = new PassageIndex(join(makeFolder(), "index.db"));
  onTestFinished(() => index.close());
  const passages = texts.map((text) => ({ heading: "", place: "", text }));
  index.replace("1.txt", { stamp: "1" }, passages);
  return (query) => index.search(query, 20).map(({ text }) => text);
}

/** Each line holds the forms of one word. */
const FORMS = {
  German: `Rückerstattung Rückerstattungen Rueckerstattung ruckerstattungen
    Haus Häuser Häusern Hauses Haeuser
    Straße Strassen STRAẞE
    Vertrag Verträge Vertrags Vertraegen
    kündigen kündigt Kündigung
    Ergebnis Ergebnisse
    Kundin Kundinnen`,
  French: `remboursement remboursements rembourser remboursé remboursées
    journal journaux
    délai delais
    cadeau cadeaux`,
  Spanish: `devolución devoluciones devolucion
    lápiz lápices
    cancelar cancelado canceladas cancelación`,
  Italian: `rimborso rimborsi rimborsare rimborsato
    spedizione spedizioni
    pacco pacchi`,
  Portuguese: `devolução devoluções devolucao
    cartão cartões
    viagem viagens
    papel papéis`,
  Dutch: `terugbetaling terugbetalingen terugbetalen terugbetaald
    factuur facturen
    prijs prijzen
    brief brieven`,
  Russian: `возврат возврата возвратов возвратами
    доставка доставки доставок доставкой
    гарантия гарантии гарантией
    счёт счета`,
  Polish: `zwrot zwrotu zwrotów zwrotach zwrotow
    przesyłka przesyłki przesyłek przesyłce przesylka
    zamówienie zamówienia zamówień`,
  Turkish: `iade iadeler iadesi iadelerinizi İADE
    sipariş siparişler siparişiniz siparisten
    kitap kitabı kitaplar`,
  Swedish: `återbetalning återbetalningar återbetalningen aterbetalningarna
    faktura fakturor fakturan`,
  Danish: `følgeseddel følgesedler foelgeseddel
    vare varer varerne
    købet køb koeb`,
  Norwegian: "bestilling bestillinger bestillingene bestillingen",
  Finnish: "palautus palautusta\nlasku laskut laskun laskussa laskuja\nmaksaminen maksamisen",
  Icelandic: "reikningur reikningar reikningum reikningsins",
};

test.each(Object.entries(FORMS))(
  "MO21: each form of a word in %s finds the others, and no other word",
  (_name, lines) => {
    const families = lines.split("\n").map((line) => line.trim().split(" "));
    const search = indexAll(families.flat());
    for (const family of families) {
      for (const word of family) {
        expect(search(word).sort(), word).toEqual(family.toSorted());
        expect(search(word.normalize("NFD"))).toEqual(search(word));
      }
    }
  },
);

test("MO21: an agent finds the plural by the singular", async () => {
  const files = { "docs/agb.md": "Rückerstattungen dauern 14 Tage.", "docs/versand.md": "Wir liefern am Montag." };
  const { ask } = await researcher({ knowledge: "docs" }, { files });
  expect(await ask("search_knowledge", { query: "Rückerstattung" })).toEqual([
    "[agb.md, line 1; passage 1]\nRückerstattungen dauern 14 Tage.",
  ]);
});

test.each([
  ["Erstattung", "Rückerstattungen dauern lange"],
  ["Kündigungen", "Die Kündigungsfrist beträgt drei Monate"],
  ["Frist", "Die Kündigungsfrist beträgt drei Monate"],
  ["Versicherung", "Ihre Krankenversicherungskarte"],
  ["Versandkosten", "Was der Versand kostet"],
  ["verzekering", "Een reisverzekering afsluiten"],
  ["Mueller", "Ask for Ms Müller at the desk"],
  ["Schröder", "Ask the porter for Mr Schroeder"],
  ["échange", "Pour l’échange d'un article"],
  ["退款政策", "我们的退款政策是三十天"],
  ["返金された", "返金は一週間かかります"],
  ["환불을", "환불은 일주일 걸립니다"],
])("MO21: %s finds %s", (query, text) => {
  expect(indexAll([text, "Wir öffnen am Montag", "今天天气很好", "오늘 날씨가 좋다"])(query)).toEqual([text]);
});

test("MO21: the very word ranks above another form, and that above a compound", () => {
  const ranked = ["Eine Rechnung", "Zwei Rechnungen", "Eine Stromrechnung"];
  const others = Array.from({ length: 20 }, (_, number) => `Seite ${number}`);
  expect(indexAll([...ranked.toReversed(), ...others])("Rechnung")).toEqual(ranked);
});

test("MO21: a rare form of a common word does not outrank the word that tells", () => {
  const common = Array.from({ length: 20 }, (_, number) => `eine Seite ${number}`);
  const search = indexAll([...common, "eines Tages kam er", "Garantie gilt hier", "Garantien gelten dort"]);
  expect(search("eine Garantie").slice(0, 2)).toEqual(["Garantie gilt hier", "Garantien gelten dort"]);
});

test("MO21: English words and ids are matched no more loosely", () => {
  const search = indexAll([
    "Call the support team",
    "The plant and the planet",
    "Open the ports",
    "AB1234en",
    "AB1234",
  ]);
  expect(["port", "plan", "AB1234"].map(search)).toEqual([["Open the ports"], [], ["AB1234"]]);
});
