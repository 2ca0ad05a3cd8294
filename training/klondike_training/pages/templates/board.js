// A position on the screen. A frame is the position after that many moves.

const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const RANKS = "A23456789TJQK", SUITS = "HDCS", SYMBOLS = "♥♦♣♠";
const GAP_TILE = [4, 4], BACK_TILE = [5, 4];
const MARGIN = 18, PITCH = 82, FAN = 34, COLUMNS_TOP = 136, LONGEST_SPREAD = 252;
const FACE_STEP = 20, BACK_STEP = 9;

const left = (column) => MARGIN + column * PITCH;
const rankOf = (card) => RANKS[card >> 2].replace("T", "10");
const suitOf = (card) => `${SYMBOLS[card & 3]}\ufe0e`; // never as an emoji
const colourOf = (card) => ((card & 3) < 2 ? "red" : "");
const cardNamed = (name) =>
  /^[A2-9TJQK][HDCS]$/.test(name) ? 4 * RANKS.indexOf(name[0]) + SUITS.indexOf(name[1]) : -1;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function fromTemplate(id) {
  return document.getElementById(id).content.cloneNode(true);
}

function setProperties(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
}

function setTile(node, [across, down], x, y) {
  setProperties(node, { "--across": across, "--down": down, "--x": x, "--y": y });
  return node;
}

function parseFrame(frame) {
  const piles = frame.split(" ").map((pile) => {
    const unseen = pile.indexOf(".");
    return [...pile.replace(".", "")].map((letter, index) => ({
      card: LETTERS.indexOf(letter),
      unseen: index < unseen,
    }));
  });
  return { stock: piles[0], waste: piles[1], foundations: piles.slice(2, 6), columns: piles.slice(6) };
}

// Where each card lies, from the bottom of each pile, and whether its face shows.
function* layOut({ stock, waste, foundations, columns }, draw, reveal) {
  for (const { card } of stock) yield { card, x: left(0), y: MARGIN, faceUp: false };
  const covered = Math.max(waste.length - draw, 0);
  for (const [index, { card }] of waste.entries())
    yield { card, x: left(1) + FAN * Math.max(index - covered, 0), y: MARGIN, faceUp: true };
  for (const [suit, pile] of foundations.entries())
    for (const { card } of pile) yield { card, x: left(3 + suit), y: MARGIN, faceUp: true };
  for (const [column, pile] of columns.entries()) {
    const steps = pile.map(({ unseen }) => (unseen && !reveal ? BACK_STEP : FACE_STEP));
    const length = steps.slice(0, -1).reduce((sum, step) => sum + step, 0);
    let y = COLUMNS_TOP;
    for (const [row, { card, unseen }] of pile.entries()) {
      yield { card, x: left(column), y, faceUp: reveal || !unseen, revealed: reveal && unseen };
      y += steps[row] * Math.min(1, LONGEST_SPREAD / length);
    }
  }
}

class Board {
  constructor(felt, draw) {
    Object.assign(this, { felt, draw, cards: [...LETTERS].map(() => element("div", "tile card")) });
    const place = (tile, column, y) => setTile(element("div", "tile"), tile, left(column), y);
    felt.querySelector(".board").append(
      ...[0, 1].map((column) => place(GAP_TILE, column, MARGIN)),
      ...[0, 1, 2, 3].map((suit) => place([suit, 4], 3 + suit, MARGIN)),
      ...[0, 1, 2, 3, 4, 5, 6].map((column) => place(GAP_TILE, column, COLUMNS_TOP)),
      ...this.cards,
    );
  }

  show(frame, move, reveal, isComing) {
    const piles = parseFrame(frame);
    const drawn = (isComing && piles.stock.length ? piles.stock : piles.waste).at(-1)?.card;
    const moved = move === "draw" ? drawn : cardNamed(move?.split("-")[0]);
    this.felt.classList.toggle("coming", isComing);
    this.showCards(piles, moved, reveal);
    this.showTalon(piles, reveal, isComing && move !== "draw" ? moved : -1);
  }

  showCards(piles, moved, reveal) {
    const spots = [...layOut(piles, this.draw, reveal)];
    const from = this.felt.matches(".coming") ? -1 : spots.findIndex(({ card }) => card === moved);
    for (const [index, { card, x, y, faceUp, revealed }] of spots.entries()) {
      const node = setTile(this.cards[card], faceUp ? [card >> 2, card & 3] : BACK_TILE, x, y);
      // The moved card and its run glide above the others.
      node.style.zIndex = index + (from >= 0 && index >= from && x === spots[from].x ? 52 : 0);
      node.classList.toggle("moved", card === moved);
      node.classList.toggle("revealed", Boolean(revealed));
    }
    const size = piles.stock.length;
    Object.assign(this.felt.querySelector(".stock-size"), { textContent: size, hidden: !size });
  }

  showTalon({ stock, waste }, reveal, lit) {
    const chip = ({ card, unseen }, kind) =>
      unseen && !reveal
        ? element("span", "unknown")
        : element("span", `${card === lit ? "lit" : unseen ? "unseen" : kind} ${colourOf(card)}`, `${rankOf(card)}\n${suitOf(card)}`);
    this.felt.querySelector(".talon").replaceChildren(
      ...waste.map((each, index) => chip(each, index < waste.length - 1 ? "drawn" : "")),
      ...[...stock].reverse().map((each) => chip(each, "")),
    );
  }
}
