import { Body, Controller, Get, Post } from '@nestjs/common';
import { AcceptedTuple, SubmittedTuple, Task } from '#protocol/wire';
import { Caller, type PrincipalCaller } from '../access/caller.ts';
import { Operation, PathId } from '../../platform/http/operation.ts';
import { SubmissionsService } from './submissions.service.ts';
import { TasksService } from './tasks.service.ts';

@Controller('v1')
export class TasksController {
  constructor(
    private readonly tasks: TasksService,
    private readonly submissions: SubmissionsService,
  ) {}

  @Post('tuples')
  @Operation({
    tag: 'Tasks',
    summary: 'Submit evidence, a verdict or a dispute',
    description: 'Signed with your registered Ed25519 key. Sending the same tuple again changes nothing.',
    callers: ['monitor', 'verifier'],
    // A dispute stops an agent, so a flood of gate calls must not shut it out.
    rateLimit: 'own',
    answers: { 201: AcceptedTuple },
    frequent: true,
  })
  submitTuple(
    @Caller() caller: PrincipalCaller,
    @Body({ schema: SubmittedTuple }) tuple: SubmittedTuple,
  ): Promise<AcceptedTuple> {
    return this.submissions.submit(caller, tuple);
  }

  @Get('tasks/:id')
  @Operation({
    tag: 'Tasks',
    summary: 'Read a task: its contract, authority, state, actions and verdict',
    description: "For a verifier, or who may read its agent. The id is an intent's `task_id`.",
    callers: ['principal', 'agent'],
    answers: { 200: Task },
  })
  getTask(@Caller() caller: Caller, @PathId() id: string): Promise<Task> {
    return this.tasks.get(caller, id);
  }
}
