"use strict";
// Plays the data of replay_data.py. A frame is the position after that many moves; a step is a
// stop of the slider, which is a frame too unless draws are skipped.

const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const RANKS = "A23456789TJQK", SUITS = "HDCS", SYMBOLS = "♥♦♣♠";
const GAP_TILE = [4, 4], BACK_TILE = [5, 4];
const MARGIN = 18, PITCH = 82, FAN = 34, COLUMNS_TOP = 136, LONGEST_SPREAD = 252;
const FACE_STEP = 20, BACK_STEP = 9;
const MILLISECONDS_A_STEP = 550, LONGEST_LINE = 6;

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

function moveInWords(move) {
  const [source, target] = move.split("-");
  const word = (name) => {
    const card = cardNamed(name);
    return card < 0 ? name : element("span", colourOf(card), rankOf(card) + suitOf(card));
  };
  const link = { up: " ", gap: " to a " }[target] ?? " on ";
  return element("span", "move", word(source), ...(target ? [link, word(target)] : []));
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

// One player's board, and what the player thinks.
class Seat {
  constructor(game, draw, goToFrame) {
    Object.assign(this, { game, draw, root: fromTemplate("seat").firstElementChild });
    this.find(".label").textContent = game.label;
    this.find(".outcome").textContent = game.outcome;
    this.find(".outcome").classList.toggle("won", game.won);
    this.root.classList.toggle("ranked", Object.keys(game.decisions).length > 0);
    const place = (tile, column, y) => setTile(element("div", "tile"), tile, left(column), y);
    this.cards = [...LETTERS].map(() => element("div", "tile card"));
    this.find(".board").append(
      ...[0, 1].map((column) => place(GAP_TILE, column, MARGIN)),
      ...[0, 1, 2, 3].map((suit) => place([suit, 4], 3 + suit, MARGIN)),
      ...[0, 1, 2, 3, 4, 5, 6].map((column) => place(GAP_TILE, column, COLUMNS_TOP)),
      ...this.cards,
    );
    if (game.chances.length) this.setUpChances(goToFrame);
    if (game.hindsight) this.setUpHindsight(goToFrame);
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  // The frame at each step. Every game ends on its last frame, even after a run of draws.
  stops(skipDraws) {
    const { frames, moves } = this.game;
    const isStop = (frame) => !skipDraws || frame === moves.length || moves[frame - 1] !== "draw";
    return [...frames.keys()].filter(isStop);
  }

  across(frame) {
    return (100 * frame) / Math.max(this.game.moves.length, 1);
  }

  setUpChances(goToFrame) {
    const { chances, moves } = this.game;
    const turns = chances.map(([frame, chance]) => `H${this.across(frame)}V${100 - 100 * chance}`);
    const curve = `M0 ${100 - 100 * chances[0][1]}${turns.join("")}H100`;
    this.find(".chances").hidden = false;
    this.find(".curve").setAttribute("d", curve);
    this.find(".area").setAttribute("d", `${curve}V100H0Z`);
    const plot = this.find(".chances svg");
    plot.onclick = (event) => {
      const box = plot.getBoundingClientRect();
      goToFrame(this, Math.round((moves.length * (event.clientX - box.left)) / box.width));
    };
  }

  setUpHindsight(goToFrame) {
    const { text, frame } = this.game.hindsight;
    this.find(".hindsight").hidden = false;
    this.find(".hindsight span").textContent = text;
    if (frame === null) return;
    Object.assign(this.find(".hindsight button"), { hidden: false, onclick: () => goToFrame(this, frame) });
    this.find(".turning").setAttribute("d", `M${this.across(frame)} 0V100`);
  }

  show(frame, nextFrame, reveal) {
    const { frames, moves, scores, scoreName } = this.game;
    const piles = parseFrame(frames[frame]), last = moves[frame - 1];
    const moved = last === "draw" ? piles.waste.at(-1)?.card : cardNamed(last?.split("-")[0]);
    this.showCards(piles, moved, reveal);
    this.showTalon(piles, reveal);
    this.showRanking(frame, nextFrame);
    const status = this.find(".status");
    status.replaceChildren(
      ...(last ? [`Move ${frame}: `, moveInWords(last)] : ["The deal"]),
      ` · ${scoreName} ${scores[frame]}`,
    );
    this.find(".board").ariaLabel = status.textContent;
    this.find(".now").setAttribute("d", `M${this.across(frame)} 0V100`);
  }

  showCards(piles, moved, reveal) {
    const spots = [...layOut(piles, this.draw, reveal)];
    const from = spots.findIndex(({ card }) => card === moved);
    for (const [index, { card, x, y, faceUp, revealed }] of spots.entries()) {
      const node = setTile(this.cards[card], faceUp ? [card >> 2, card & 3] : BACK_TILE, x, y);
      // The moved card and its run glide above the others.
      node.style.zIndex = index + (from >= 0 && index >= from && x === spots[from].x ? 52 : 0);
      node.classList.toggle("moved", card === moved);
      node.classList.toggle("revealed", Boolean(revealed));
    }
    const size = piles.stock.length;
    Object.assign(this.find(".stock-size"), { textContent: size, hidden: !size });
  }

  showTalon({ stock, waste }, reveal) {
    const chip = ({ card, unseen }, kind) =>
      unseen && !reveal
        ? element("span", "unknown")
        : element("span", `${unseen ? "unseen" : kind} ${colourOf(card)}`, `${rankOf(card)}\n${suitOf(card)}`);
    this.find(".talon").replaceChildren(
      ...waste.map((each, index) => chip(each, index < waste.length - 1 ? "drawn" : "")),
      ...[...stock].reverse().map((each) => chip(each, "")),
    );
  }

  // The decision behind the coming step: taken during the step, or before the chores under way.
  decisionAt(frame, nextFrame) {
    const { decisions } = this.game;
    for (let later = frame; later < Math.max(nextFrame, frame + 1); later++)
      if (decisions[later] && later + decisions[later].chores >= nextFrame - 1) return decisions[later];
    for (let earlier = frame; earlier >= 0; earlier--)
      if (decisions[earlier]) return earlier + decisions[earlier].chores >= frame ? decisions[earlier] : null;
    return null;
  }

  showRanking(frame, nextFrame) {
    const next = nextFrame > frame ? [[this.game.moves[nextFrame - 1], null]] : [];
    const plain = { measure: "", moves: next, chosen: 0, more: 0, line: [] };
    const { measure, moves, chosen, more, line } = this.decisionAt(frame, nextFrame) ?? plain;
    const rows = moves.map(([move, rating], index) => {
      const share = rating === null ? "" : `${(100 * rating).toFixed(1)}%`;
      const row = element("li", index === chosen ? "chosen" : "", moveInWords(move), element("span", "", share));
      setProperties(row, { "--share": share || "0%" });
      return row;
    });
    const plan = line.slice(0, LONGEST_LINE).flatMap((move) => [", ", moveInWords(move)]).slice(1);
    this.find(".ranking h4").style.visibility = rows.length ? "" : "hidden";
    this.find(".measure").textContent = measure;
    this.find("ol").replaceChildren(...rows);
    this.find(".line").replaceChildren(
      more ? `${more} more not shown. ` : "",
      ...(plan.length ? ["It plans to go on with ", ...plan, line.length > LONGEST_LINE ? " …" : "."] : []),
    );
  }
}

// The controls, which move one seat or two in step.
class Replay {
  constructor(root) {
    const { games, draw, reveal } = JSON.parse(root.firstElementChild.textContent);
    root.append(fromTemplate("controls"));
    for (const name of ["previous", "play", "next", "slider", "skip", "reveal", "part", "seats"])
      this[name] = root.querySelector(`.${name}`);
    this.root = Object.assign(root, { tabIndex: 0 });
    this.players = games.map((game) => new Seat(game, draw, (seat, frame) => this.goToFrame(seat, frame)));
    this.seats.append(...this.players.map((seat) => seat.root));
    this.seats.classList.toggle("pair", games.length > 1);
    this.reveal.checked = Boolean(reveal);
    this.listen();
    this.findStops();
    this.show(0);
  }

  listen() {
    this.previous.onclick = () => this.go(this.step - 1);
    this.next.onclick = () => this.go(this.step + 1);
    this.play.onclick = () => this.setPlaying(!this.timer);
    this.slider.oninput = () => this.go(this.slider.valueAsNumber);
    this.part.onclick = () => this.go(this.partings.find((step) => step > this.step) ?? this.partings[0]);
    this.reveal.onchange = () => this.show(this.step);
    this.skip.onchange = () => {
      const longest = this.stops.findIndex((stops) => stops.length > this.lastStep);
      const frame = this.stops[longest][this.step];
      this.findStops();
      this.goToFrame(this.players[longest], frame);
    };
    const listener = "wholePage" in this.root.dataset ? document : this.root;
    listener.addEventListener("keydown", (event) => this.onKey(event));
  }

  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const steps = { ArrowLeft: this.step - 1, ArrowRight: this.step + 1, Home: 0, End: this.lastStep };
    if (event.key in steps) this.go(steps[event.key]);
    else if (event.key === " " && !event.target.matches("button, [type=checkbox]")) this.setPlaying(!this.timer);
    else return;
    event.preventDefault();
  }

  findStops() {
    this.stops = this.players.map((seat) => seat.stops(this.skip.checked));
    this.slider.max = this.lastStep = Math.max(...this.stops.map((stops) => stops.length)) - 1;
    this.partings = this.players.length > 1 ? this.findPartings() : [];
    Object.assign(this.part, { hidden: this.players.length < 2, disabled: !this.partings.length });
  }

  // The steps after which two games differ: the first, and any after they have met again.
  findPartings() {
    const agree = (list, step, offset) => {
      const [first, second] = this.players.map(({ game }, seat) => game[list][this.stops[seat][step] + offset]);
      return first === second;
    };
    const differing = [...Array(this.lastStep).keys()].filter((step) => !agree("moves", step + 1, -1));
    return differing.filter((step, index) => index === 0 || agree("frames", step, 0));
  }

  partingInWords() {
    const count = this.partings.length, here = this.partings.indexOf(this.step);
    if (here < 0) return count ? "Go to where they part" : "They never part";
    return count > 1 ? `They part here (${here + 1} of ${count})` : "They part here";
  }

  goToFrame(seat, frame) {
    this.go(this.stops[this.players.indexOf(seat)].findLastIndex((stop) => stop <= frame));
  }

  go(step) {
    this.setPlaying(false);
    this.show(step);
  }

  setPlaying(playing) {
    clearInterval(this.timer);
    this.timer = playing && setInterval(() => this.show(this.step + 1), MILLISECONDS_A_STEP);
    this.root.classList.toggle("playing", playing);
    this.play.ariaLabel = playing ? "Pause" : "Play";
    if (playing) this.show(this.step < this.lastStep ? this.step + 1 : 0);
  }

  show(wanted) {
    const step = Math.max(0, Math.min(wanted, this.lastStep));
    this.root.classList.toggle("gliding", Math.abs(step - this.step) <= 1);
    this.slider.value = this.step = step;
    this.part.textContent = this.partingInWords();
    for (const [seat, stops] of this.stops.entries()) {
      const frameAt = (index) => stops[Math.min(index, stops.length - 1)];
      this.players[seat].show(frameAt(step), frameAt(step + 1), this.reveal.checked);
    }
    if (step === this.lastStep) this.setPlaying(false);
  }
}

for (const root of document.querySelectorAll(".replay")) new Replay(root);

// In a notebook, the page sits in a frame that should be as tall as the page.
if (window.frameElement) {
  document.body.classList.add("framed");
  const fit = () => (window.frameElement.style.height = `${document.body.offsetHeight + 1}px`);
  new ResizeObserver(fit).observe(document.body);
}
