// Without nvcc's version, CUTLASS silently leaves its matrix instructions out.
#pragma once
#ifndef __CUDACC_VER_MAJOR__
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#endif
