// Package dag defines the compiled DAG: plain data that every file format produces, and that the planner and the
// workers read. Its files fall into these groups:
//
//	dag, task, kind, step, rule, param, notify, timelimit   what a DAG and its tasks consist of
//	foreign                                                 the parts that only Azkaban and Oozie need
//	format                                                  the stored form, and its format number
//	graph, reach                                            the dependencies between tasks
//	expr, scope, env, render                                evaluating expressions during a run
//	value, number, outputs, sealed, job, glob               the data that tasks read and write
//	fileformat, folder, definition, problem, names, wording what a file format implements and reports
package dag
