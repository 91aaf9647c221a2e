// Finds the code that reaches the database from the wrong place.
import ts from 'typescript';
import { locationOf, nodesIn, type Template } from './templates.ts';

export const SERVICE = 'apps/oracle/src';

/** The platform sets up and probes connections, and the store has all other queries. */
const MAY_NOT_QUERY = new RegExp(`${SERVICE}/(?!store/|platform/)`);
const DRIVERS = ['postgres', 'pg'];
const PRISMA_WRITE = /^(create|update|upsert|delete|\$transaction|\$executeRaw|\$queryRaw)/;

const MAY_BEGIN = [
  'store/commit/committer.ts',
  'store/commit/group-commit.ts',
  // These two run before there is a zone to build a `Store` on.
  'store/upgrade/run-steps.ts',
  'store/zone/first-start.ts',
  // These two only read.
  'store/sql/snapshot.ts',
  'store/recovery/other-processes.ts',
];

/** Each starts with its file and line. */
export function straysIn(file: ts.SourceFile, templates: readonly Template[]): string[] {
  const members = nodesIn(file, ts.isPropertyAccessExpression);
  const queries = [...templates, ...members.filter(isPrismaMember), ...driverImportsIn(file)];
  const mayBegin = MAY_BEGIN.some((path) => file.fileName.endsWith(`${SERVICE}/${path}`));
  const writes = members.filter((member) => isPrismaWrite(member) || (!mayBegin && isBegin(member)));
  return [
    ...(MAY_NOT_QUERY.test(file.fileName) ? queries : []).map(
      (node) => `${locationOf(node)}: queries belong in ${SERVICE}/store`,
    ),
    ...writes.map((node) => `${locationOf(node)}: writes and transactions go through Store`),
  ];
}

function driverImportsIn(file: ts.SourceFile): ts.Node[] {
  return nodesIn(file, ts.isImportDeclaration).filter(
    ({ moduleSpecifier }) => ts.isStringLiteral(moduleSpecifier) && DRIVERS.includes(moduleSpecifier.text),
  );
}

function isPrismaMember({ expression }: ts.PropertyAccessExpression): boolean {
  return /(^|\.)prisma$/.test(expression.getText());
}

function isPrismaWrite({ expression, name }: ts.PropertyAccessExpression): boolean {
  return PRISMA_WRITE.test(name.text) && /(^|\.)prisma(\.\w+)?$/.test(expression.getText());
}

function isBegin(member: ts.PropertyAccessExpression): boolean {
  const { name, parent } = member;
  return name.text === 'begin' && ts.isCallExpression(parent) && parent.expression === member;
}
