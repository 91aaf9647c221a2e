/** Another product that can keep a tree of delegations. `Node` is how it knows one member. */
export interface Peer<Node = unknown> {
  readonly name: string;
  /** Without a parent, it starts a tree. */
  spawn(parent?: Node): Promise<Node>;
  allows(node: Node): Promise<boolean>;
  /** Resolves once everything below the node is refused. */
  revoke(node: Node): Promise<unknown>;
}
