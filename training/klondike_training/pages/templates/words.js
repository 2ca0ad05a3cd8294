// Cards, moves and amounts of money as the page writes them.
// A card is a number from 0 to 51. A move is its name in the project's notation, such as "9S-TH".

const RANKS = "A23456789TJQK", SUITS = "HDCS", SYMBOLS = "♥♦♣♠";
const MOVE_OR_AMOUNT = /(\b[A2-9TJQK][HDCS]-(?:[A2-9TJQK][HDCS]|up|gap)\b|[+-]\$[\d,.]*\d)/;

const rankOf = (card) => RANKS[card >> 2].replace("T", "10");
const suitOf = (card) => `${SYMBOLS[card & 3]}\ufe0e`; // The selector keeps it from being an emoji.
const colourOf = (card) => ((card & 3) < 2 ? "red" : "");

// Returns the card with a name such as "9S", or -1 for any other text.
const cardNamed = (name) =>
  /^[A2-9TJQK][HDCS]$/.test(name) ? 4 * RANKS.indexOf(name[0]) + SUITS.indexOf(name[1]) : -1;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

// Returns an element that reads "9♠ on 10♥" for "9S-TH".
function moveInWords(move) {
  const [source, target] = move.split("-");
  const word = (name) => {
    const card = cardNamed(name);
    return card < 0 ? name : element("span", colourOf(card), rankOf(card) + suitOf(card));
  };
  const link = { up: " ", gap: " to a " }[target] ?? " on ";
  return element("span", "move", word(source), ...(target ? [link, word(target)] : []));
}

// Returns one part for each move, except that consecutive draws become one part, such as "3 draws".
function movesInWords(moves) {
  const parts = [];
  for (const move of moves) {
    if (move !== "draw") parts.push(moveInWords(move));
    else parts.push(typeof parts.at(-1) === "number" ? parts.pop() + 1 : 1);
  }
  return parts.map((part) => (typeof part === "number" ? `${part} draw${part > 1 ? "s" : ""}` : part));
}

const withCommas = (parts) => parts.flatMap((part) => [", ", part]).slice(1);

// Returns the parts that describe a move together with the moves that must come before it.
function optionInWords({ move, before }) {
  const aside = (...parts) => element("span", "before", ...parts);
  if (!before.length) return [moveInWords(move)];
  if (before.some((earlier) => earlier !== "draw"))
    return ["first ", ...withCommas(movesInWords(before)), ", ", aside("then ", moveInWords(move))];
  if (move === "draw") return movesInWords([...before, move]);
  return [moveInWords(move), " ", aside("after ", ...movesInWords(before))];
}

// Returns the parts of a text, with each move and each signed amount in an element that never wraps.
function typeset(text) {
  return text.split(MOVE_OR_AMOUNT).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.includes("$") ? element("span", "amount", part.replace("-", "\u2212")) : moveInWords(part);
  });
}
