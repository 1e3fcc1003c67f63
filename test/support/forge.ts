import { Tokens } from "../../run/store/tokens.ts";
import { Folder, GATE, type Server, type World } from "./world.ts";

/** A clone with a lane's token. */
export class Lane extends Folder {
  private topics = 0;

  constructor(
    readonly forge: Forge,
    readonly name: string,
    readonly token: string,
  ) {
    super(forge.world, forge.world.folder().dir);
    this.git("clone", "-q", `${forge.server.url.replace("://", `://${name}:${token}@`)}/repo.git`, ".");
  }

  /** Starts again from the newest main. */
  fresh() {
    this.git("fetch", "-q");
    this.git("reset", "-q", "--hard", "origin/main");
    return this;
  }

  /** Commits, pushes as ready, and returns the pull request's id. */
  async submit(files = {}, ...options: string[]) {
    this.commit(files);
    const { stderr } = await this.push("-o", "ready", ...options, "origin", `HEAD:${this.name}/topic-${++this.topics}`);
    const id = /pull request #(\d+)/.exec(stderr)?.[1];
    if (!id) throw new Error(stderr);
    return Number(id);
  }

  /** Submits, and waits for the decision. */
  async propose(files = {}, ...options: string[]) {
    return this.forge.decision(await this.submit(files, ...options));
  }
}

/** `pfc serve` on a project. */
export class Forge {
  static async serve(world: World, files = {}, ...args: string[]) {
    return Forge.on(world.project(files), ...args);
  }

  static async on(project: Folder, ...args: string[]) {
    const server = await project.host("serve", ...GATE, ...project.world.flags, ...args);
    const settled = args.some((arg) => arg.includes("repeats=")) ? "baseline" : "calibration";
    await server.event("receipt_issued", { kind: settled });
    return new Forge(project.world, project, server, await server.status());
  }

  constructor(
    readonly world: World,
    readonly project: Folder,
    public server: Server,
    readonly start: any,
  ) {}

  get repo() {
    return new Folder(this.world, this.start.repo);
  }

  /** As `pfc token add` does, without its start-up. */
  async token(name: string, role = "lane") {
    return new Tokens(`${this.start.dir}/private/tokens.db`).add(name, role as any);
  }

  async lane(name = "ada", role = "lane") {
    return new Lane(this, name, await this.token(name, role));
  }

  lanes(amount: number) {
    return Promise.all(Array.from({ length: amount }, (_, index) => this.lane(`lane-${index + 1}`)));
  }

  decision(id: number) {
    return this.server.api(`/prs/${id}/decision`);
  }

  main() {
    return this.repo.git("rev-parse", "main");
  }

  costs() {
    return ["a", "b", "c"].map((name) => Number(this.repo.git("show", `main:${name}.cost`)));
  }
}
