// Draws one position. A "frame" is a position as the text that replays/page_data.py writes.

const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"; // A frame's letter for each card.
const GAP_TILE = [4, 4], BACK_TILE = [5, 4]; // Places in the picture that holds all the cards.
const MARGIN = 18, PITCH = 82, FAN = 34, COLUMNS_TOP = 136, LONGEST_SPREAD = 252;
const FACE_STEP = 20, BACK_STEP = 9;

const left = (column) => MARGIN + column * PITCH;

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

// Yields where each card lies and whether its face shows, from the bottom of each pile upwards.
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

// The table, and under it the talon: a strip of the waste and the stock in drawing order.
class Board {
  constructor(felt, draw) {
    Object.assign(this, { felt, draw, cards: [...LETTERS].map(() => element("div", "tile card")) });
    const place = (tile, column, y) => setTile(element("div", "tile"), tile, left(column), y);
    this.stockPlace = place(GAP_TILE, 0, MARGIN);
    this.foundationPlaces = [0, 1, 2, 3].map((suit) => place([suit, 4], 3 + suit, MARGIN));
    this.columnPlaces = [0, 1, 2, 3, 4, 5, 6].map((column) => place(GAP_TILE, column, COLUMNS_TOP));
    const places = [this.stockPlace, place(GAP_TILE, 1, MARGIN), ...this.foundationPlaces, ...this.columnPlaces];
    this.tiles = [...places, ...this.cards];
    felt.querySelector(".board").append(...this.tiles);
  }

  // Shows a position, and highlights the move that led to it, if there is one.
  showAfter(frame, move, reveal) {
    const piles = parseFrame(frame);
    const moved = move === "draw" ? piles.waste.at(-1)?.card : cardNamed(move?.split("-")[0]);
    this.showCards(piles, reveal, moved);
    this.showTalon(piles, reveal, -1);
    this.highlight({ from: this.cards[moved] }, {}, false);
  }

  // Shows a position, and highlights a move that is still to come and a better one, if there are any.
  showBefore(frame, move, reveal, betterMove) {
    const piles = parseFrame(frame), coming = this.endsOf(piles, move), better = this.endsOf(piles, betterMove);
    this.showCards(piles, reveal, -1);
    this.showTalon(piles, reveal, coming.card, better.card);
    this.highlight(coming, better, true);
  }

  // Returns a move's card, and the tiles that it goes from and to. A card that lies under others in
  // the stock or the waste has no such tile, and is highlighted only in the talon, where it can be seen.
  endsOf(piles, move) {
    const [source, target] = move?.split("-") ?? [], moving = cardNamed(source);
    const isBuried = [...piles.stock, ...piles.waste.slice(0, -1)].some(({ card }) => card === moving);
    const from = move === "draw" ? this.topOf(piles.stock, this.stockPlace) : !isBuried && this.cards[moving];
    return { card: moving, from, to: target && this.destination(piles, moving, target) };
  }

  topOf(pile, place) {
    return pile.length ? this.cards[pile.at(-1).card] : place;
  }

  destination({ foundations, columns }, card, target) {
    if (target === "up") return this.topOf(foundations[card & 3], this.foundationPlaces[card & 3]);
    if (target === "gap") return this.columnPlaces[columns.findIndex((pile) => !pile.length)];
    return this.cards[cardNamed(target)];
  }

  highlight(move, better, isComing) {
    this.felt.classList.toggle("coming", isComing);
    for (const tile of this.tiles) {
      tile.classList.toggle("moved", tile === move.from);
      tile.classList.toggle("destination", tile === move.to);
      tile.classList.toggle("better", tile === better.from);
      tile.classList.toggle("better-destination", tile === better.to);
    }
  }

  showCards(piles, reveal, moved) {
    const spots = [...layOut(piles, this.draw, reveal)];
    const from = spots.findIndex(({ card }) => card === moved);
    for (const [index, { card, x, y, faceUp, revealed }] of spots.entries()) {
      const node = setTile(this.cards[card], faceUp ? [card >> 2, card & 3] : BACK_TILE, x, y);
      // The moved card and its run glide above the others.
      node.style.zIndex = index + (from >= 0 && index >= from && x === spots[from].x ? 52 : 0);
      node.classList.toggle("revealed", Boolean(revealed));
    }
    const size = piles.stock.length;
    Object.assign(this.felt.querySelector(".stock-size"), { textContent: size, hidden: !size });
  }

  showTalon({ stock, waste }, reveal, lit, better) {
    const chip = ({ card, unseen }, kind) => {
      const node = unseen && !reveal
        ? element("span", "unknown")
        : element("span", `${unseen ? "unseen" : kind} ${colourOf(card)}`, `${rankOf(card)}\n${suitOf(card)}`);
      node.classList.toggle("lit", card === lit);
      node.classList.toggle("better", card === better);
      return node;
    };
    this.felt.querySelector(".talon").replaceChildren(
      ...waste.map((each, index) => chip(each, index < waste.length - 1 ? "drawn" : "")),
      ...[...stock].reverse().map((each) => chip(each, "")),
    );
  }
}
