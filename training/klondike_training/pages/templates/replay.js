// Plays the data of replays/replays.py.

const MILLISECONDS_A_STEP = 550;

// One player's board, and what the player thinks.
class Seat {
  constructor(game, draw, goToFrame) {
    Object.assign(this, { game, root: fromTemplate("seat").firstElementChild });
    this.board = new Board(this.find(".felt"), draw);
    this.find(".label").textContent = game.label;
    this.find(".outcome").textContent = game.outcome;
    this.find(".outcome").classList.toggle("won", game.won);
    this.root.classList.toggle("ranked", !game.whyUnranked);
    Object.assign(this.find(".unranked"), { textContent: `No rankings: ${game.whyUnranked}.`, hidden: !game.whyUnranked });
    if (game.estimates) this.setUpEstimates(goToFrame);
    if (game.hindsight) this.setUpHindsight(goToFrame);
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  across(frame) {
    return (100 * frame) / Math.max(this.game.moves.length, 1);
  }

  setUpEstimates(goToFrame) {
    const { estimates: { points, even, evenText }, moves } = this.game;
    const turns = points.map(([frame, share]) => `H${this.across(frame)}V${100 - 100 * share}`);
    const curve = `M0 ${100 - 100 * points[0][1]}${turns.join("")}H100`;
    this.find(".estimates").hidden = false;
    this.find(".even").setAttribute("d", `M0 ${100 - 100 * even}H100`);
    this.find(".even-text").textContent = `dotted: ${evenText}`;
    this.find(".curve").setAttribute("d", curve);
    this.find(".area").setAttribute("d", `${curve}V100H0Z`);
    const plot = this.find(".estimates svg");
    plot.onclick = (event) => {
      const box = plot.getBoundingClientRect();
      goToFrame(Math.round((moves.length * (event.clientX - box.left)) / box.width));
    };
  }

  setUpHindsight(goToFrame) {
    const { text, turns } = this.game.hindsight;
    this.find(".hindsight").hidden = false;
    this.find(".hindsight span").textContent = text;
    for (const { frame, button } of turns)
      this.find(".hindsight").append(" ", Object.assign(element("button", "", button), { onclick: () => goToFrame(frame) }));
    this.find(".turning").setAttribute("d", turns.map(({ frame }) => `M${this.across(frame)} 0V100`).join(""));
  }

  // The chart points at the choice that is listed, which skipped draws may put ahead of the board.
  showEstimate(frame) {
    const [, share, text] = this.game.estimates?.points.findLast(([index]) => index <= frame) ?? [];
    this.find(".now").setAttribute("d", `M${this.across(frame)} 0V100`);
    this.find(".dot").setAttribute("d", text ? `M${this.across(frame)} ${100 - 100 * share}h0` : "");
    this.find(".reading").textContent = text ?? "";
  }

  // Where something is about to happen, the next move is lit in place of the last.
  show(frame, nextFrame, reveal, atParting) {
    const { frames, moves, scores } = this.game;
    const last = moves[frame - 1], lost = blameAt(this.game, frame - 1), loses = blameAt(this.game, frame);
    const coming = loses ? moves[frame] : atParting && moves.slice(frame).find((move) => move !== "draw");
    this.board.show(frames[frame], coming || (atParting ? undefined : last), reveal, Boolean(coming));
    this.showEstimate(showRanking(this.find(".ranking"), this.game, frame, nextFrame));
    const status = this.find(".status");
    status.replaceChildren(
      ...(last ? [`Move ${frame}: `, moveInWords(last)] : ["The deal"]),
      ...(lost ? [" ", losingMark(lost)] : []),
      ` · ${scores[frame]}`,
    );
    this.find(".board").ariaLabel = status.textContent;
  }
}

// The controls, which move one seat or two along their timeline.
class Replay {
  constructor(root) {
    const { games, draw, reveal, skipDraws } = JSON.parse(root.firstElementChild.textContent);
    root.append(fromTemplate("controls"));
    for (const name of ["previous", "play", "next", "slider", "skip", "reveal", "part", "seats"])
      this[name] = root.querySelector(`.${name}`);
    this.root = Object.assign(root, { tabIndex: 0 });
    this.timeline = new Timeline(games);
    this.players = games.map((game, seat) => new Seat(game, draw, (frame) => this.goToFrame(seat, frame)));
    this.seats.append(...this.players.map((seat) => seat.root));
    root.classList.toggle("pair", games.length > 1);
    this.partings = games.length > 1 ? this.timeline.partings() : [];
    Object.assign(this.part, { hidden: games.length < 2, disabled: !this.partings.length });
    this.reveal.checked = Boolean(reveal);
    this.skip.checked = skipDraws;
    this.listen();
    this.findStops(0);
  }

  listen() {
    this.previous.onclick = () => this.go(this.stopAhead(-1));
    this.next.onclick = () => this.go(this.stopAhead(1));
    this.play.onclick = () => this.setPlaying(!this.timer);
    this.slider.oninput = () => this.go(this.stops[this.slider.valueAsNumber]);
    this.part.onclick = () => this.go(this.partings.find((step) => step > this.step) ?? this.partings[0]);
    this.reveal.onchange = () => this.show(this.step);
    this.skip.onchange = () => this.findStops(this.step);
    // Space must not press a clicked control again. Clicks from the keyboard have no detail.
    this.root.onclick = (event) => event.detail && this.root.focus({ preventScroll: true });
    const listener = "wholePage" in this.root.dataset ? document : this.root;
    listener.addEventListener("keydown", (event) => this.onKey(event));
  }

  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const steps = { ArrowLeft: this.stopAhead(-1), ArrowRight: this.stopAhead(1), Home: 0, End: this.stops.at(-1) };
    if (event.key in steps) this.go(steps[event.key]);
    else if (event.key === " " && !event.target.matches("[type=checkbox], button, summary")) this.setPlaying(!this.timer);
    else return;
    event.preventDefault();
  }

  findStops(here) {
    this.stops = this.timeline.stops(this.skip.checked, here);
    this.slider.max = this.stops.length - 1;
    this.show(here);
  }

  stopAhead(count) {
    return this.stops[this.stops.indexOf(this.step) + count] ?? this.step;
  }

  partingInWords() {
    const count = this.partings.length, here = this.partings.indexOf(this.step);
    if (here < 0) return count ? "Go to where they part" : "They never part";
    return count > 1 ? `They part here (${here + 1} of ${count})` : "They part here";
  }

  goToFrame(seat, frame) {
    this.go(this.timeline.stopAt(this.stops, seat, frame));
  }

  go(step) {
    this.setPlaying(false);
    this.show(step);
  }

  setPlaying(playing) {
    clearInterval(this.timer);
    this.timer = playing && setInterval(() => this.show(this.stopAhead(1)), MILLISECONDS_A_STEP);
    this.root.classList.toggle("playing", playing);
    this.play.ariaLabel = playing ? "Pause" : "Play";
    if (playing) this.show(this.step < this.stops.at(-1) ? this.stopAhead(1) : 0);
  }

  show(step) {
    this.root.classList.toggle("gliding", [-1, 0, 1].some((count) => this.stopAhead(count) === step));
    this.step = step;
    this.slider.value = this.stops.indexOf(step);
    this.part.textContent = this.partingInWords();
    const later = this.stops.filter((stop) => stop > step).map((stop) => this.timeline.steps[stop]);
    for (const [seat, frame] of this.timeline.steps[step].entries()) {
      const nextFrame = later.find((frames) => frames[seat] > frame)?.[seat] ?? frame;
      this.players[seat].show(frame, nextFrame, this.reveal.checked, this.partings.includes(step));
    }
    if (!later.length) this.setPlaying(false);
  }
}

for (const root of document.querySelectorAll(".replay")) new Replay(root);

// In a notebook, the page sits in a frame that should be as tall as the page.
if (window.frameElement) {
  document.body.classList.add("framed");
  const fit = () => (window.frameElement.style.height = `${document.body.offsetHeight + 1}px`);
  new ResizeObserver(fit).observe(document.body);
}
